// Sends requests to Python no faster than it answers them. The latest request always goes out.
const SLOW_MS = 120;
const BEHIND_MS = 300;
const LOST_MS = 3000;
const AGAIN_MS = 150;

/** @typedef {"current" | "behind" | "lost"} Standing How the drawing stands to the inputs. */
/** @typedef {{ run: string, channel: string, seq: number, request: unknown }} Sent */

export class Channel {
  /**
   * @param {(sent: Sent) => void} post
   * @param {(standing: Standing) => void} report
   */
  constructor(post, report) {
    this.post = post;
    this.report = report;
    this.id = Math.random().toString(36).slice(2);
    // The token of Python's run of the page, without which it answers nothing.
    this.run = "";
    this.seq = 0;
    this.drawn = 0;
    /** @type {Map<number, number>} By request: when it was sent. */
    this.inFlight = new Map();
    /** @type {{ request: unknown } | null} */
    this.latest = null;
    this.waiting = false;
    this.slow = false;
    this.timers = { again: 0, retry: 0, behind: 0 };
  }

  /** @param {unknown} request */
  send(request) {
    clearTimeout(this.timers.again);
    this.latest = { request };
    this.waiting = true;
    this.timers.behind ||= setTimeout(() => this.report("behind"), BEHIND_MS);
    this.flush();
  }

  /** Python has run the page anew, and may have lost or changed what it knew. @param {string} run */
  begin(run) {
    this.run = run;
    this.resend();
  }

  /** For work that Python has not finished: sends a request, or else the latest, after a moment. */
  askAgain(request = this.latest?.request) {
    clearTimeout(this.timers.again);
    this.timers.again = setTimeout(() => this.send(request), AGAIN_MS);
  }

  /**
   * Takes whatever Python sent. It skips requests that queue up.
   * @param {{ channel: string, seq: number }} reply
   * @returns {"skip" | "draw" | "settled"} `settled` answers the last input.
   */
  receive({ channel, seq }) {
    if (channel !== this.id || seq <= this.drawn) return "skip";
    this.drawn = seq;
    const sentAt = this.inFlight.get(seq);
    if (sentAt !== undefined) this.slow = performance.now() - sentAt > SLOW_MS;
    for (const sent of this.inFlight.keys()) if (sent <= seq) this.inFlight.delete(sent);
    this.close();
    this.flush();
    if (!this.inFlight.size) {
      this.report("current");
      return "settled";
    }
    // A drag is always an answer or two behind. It fades only when the answers stop.
    if (!this.slow) this.report("current");
    this.timers.behind = setTimeout(() => this.report("behind"), BEHIND_MS);
    this.watch();
    return "draw";
  }

  close() {
    for (const timer of Object.values(this.timers)) clearTimeout(timer);
    this.timers = { again: 0, retry: 0, behind: 0 };
  }

  resend() {
    this.inFlight.clear();
    if (this.latest) this.send(this.latest.request);
  }

  flush() {
    if (!(this.waiting && this.run && this.latest) || this.inFlight.size >= (this.slow ? 1 : 2)) return;
    this.waiting = false;
    this.inFlight.set(++this.seq, performance.now());
    this.post({ run: this.run, channel: this.id, seq: this.seq, ...this.latest });
    this.watch();
  }

  watch() {
    clearTimeout(this.timers.retry);
    this.timers.retry = setTimeout(() => {
      this.report("lost");
      this.resend();
    }, LOST_MS);
  }
}
