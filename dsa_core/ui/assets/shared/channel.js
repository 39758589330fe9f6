// Sends requests to Python no faster than it answers them. The latest request always goes out.
const SLOW_MS = 120;
const LOST_MS = 3000;
const AGAIN_MS = 150;

export class Channel {
  constructor(seq) {
    this.seq = seq;
    this.inFlight = new Map();
    this.latest = null;
    this.waiting = false;
    this.slow = false;
  }

  send(request) {
    clearTimeout(this.again);
    this.latest = request;
    this.waiting = true;
    this.flush();
  }

  // For work that Python has not finished: repeats the latest request after a moment.
  askAgain(request) {
    clearTimeout(this.again);
    this.again = setTimeout(() => this.send(request), AGAIN_MS);
  }

  // Returns whether nothing newer has been asked. Python may skip requests that queue up.
  answered(seq) {
    if (this.inFlight.has(seq)) this.slow = performance.now() - this.inFlight.get(seq) > SLOW_MS;
    for (const sent of this.inFlight.keys()) if (sent <= seq) this.inFlight.delete(sent);
    if (!this.inFlight.size) clearTimeout(this.retry);
    this.flush();
    return !this.inFlight.size;
  }

  flush() {
    if (!this.waiting || this.inFlight.size >= (this.slow ? 1 : 2)) return;
    this.waiting = false;
    this.inFlight.set(++this.seq, performance.now());
    this.post({ seq: this.seq, request: structuredClone(this.latest) });
    clearTimeout(this.retry);
    this.retry = setTimeout(() => {
      this.inFlight.clear();
      this.send(this.latest);
    }, LOST_MS);
  }
}
