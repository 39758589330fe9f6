// The record's preview, and files on their way to and from the visitor's computer.
import { element } from "../live/dom.js";

// A policy file has a few hundred bytes. A large file that was picked by mistake is not sent whole.
const MOST_BYTES = 65536;

function save({ name, text }) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export class Files {
  constructor(parts, request, controls, ask) {
    Object.assign(this, { parts, request, controls });
    parts.saveRecord.onclick = () => save(this.record);
    parts.savePolicy.onclick = () => ask({ download: { ending: "policy.json", at: Date.now() } });
    parts.saveAlarms.onclick = () => ask({ download: { ending: "alarms.csv", at: Date.now() } });
    parts.loadPolicy.onclick = () => parts.policyFile.click();
    parts.policyFile.onchange = async () => {
      const [file] = parts.policyFile.files;
      ask({ upload: { name: file.name, text: await file.slice(0, MOST_BYTES).text(), at: Date.now() } });
      parts.policyFile.value = "";
    };
    parts.copyLink.onclick = async () => {
      await navigator.clipboard.writeText(location.href);
      parts.fileNote.textContent = "Link copied.";
    };
  }

  showRecord(record) {
    if (record.text !== this.record?.text) this.parts.record.srcdoc = record.text;
    this.record = record;
  }

  // A request may be answered twice, and each is acted on once.
  take({ download, upload }) {
    const { request } = this;
    if (download && download.at === request.download?.at) {
      request.download = null;
      save(download);
    }
    if (upload && upload.at === request.upload?.at) {
      request.upload = null;
      this.parts.fileNote.textContent = upload.note;
      if (upload.policy) this.controls.choose(upload.policy);
    }
  }
}
