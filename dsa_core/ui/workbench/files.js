// The record's preview, and files on their way to and from the visitor's computer.
import { element } from "../live/dom.js";

// A policy file has a few hundred bytes. A large file that was picked by mistake is not sent whole.
const MOST_BYTES = 65536;

export function save({ name, text }) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @import { IcuPage } from "../icu/page.js" */
/** @import { Answer, Request } from "./messages" */

export class Files {
  /** @param {IcuPage<Request>} page */
  constructor(page) {
    const { parts, own } = page;
    this.page = page;
    this.record = { name: "", text: "" };
    /** @param {Request} file */
    const ask = (file) => {
      Object.assign(own, file);
      page.ask();
    };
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
    if (record.text !== this.record.text) this.page.parts.record.srcdoc = record.text;
    this.record = record;
  }

  /** A request may be answered twice, and each is acted on once. @param {Answer} answer */
  take({ download, upload }) {
    const { own, parts, controls } = this.page;
    if (download && download.at === own.download?.at) {
      own.download = null;
      save(download);
    }
    if (upload && upload.at === own.upload?.at) {
      own.upload = null;
      parts.fileNote.textContent = upload.note;
      if (upload.policy) controls.choose(upload.policy);
    }
  }
}
