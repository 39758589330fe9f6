// What both ICU pages share. It owns their state, and keeps it for the life of the tab.
import { element, fill, partsOf, say } from "../live/dom.js";
import { PolicyControls } from "./controls.js";
import { Filters } from "./filters.js";

/** @import { IcuAnswer, State, Tile, Working } from "./messages" */
/** @import { Server } from "../live/mount.js" */

const [top, side] = await Promise.all(["top.html", "panel.html"].map((name) => fetch(new URL(name, import.meta.url)).then((response) => response.text())));
// Only a link that the tab was loaded with is read. Back and the menu keep the state as it is.
let loaded = false;

/** @template {Record<string, any>} Own The rest of this page's request. */
export class IcuPage {
  /**
   * @param {any} root
   * @param {Server<object>} server
   * @param {Own} own
   */
  constructor(root, server, own) {
    root.classList.add("icu", "opening");
    root.querySelector(".top").innerHTML = top;
    root.querySelector(".side").innerHTML = side;
    this.root = root;
    this.server = server;
    this.own = own;
    this.parts = partsOf(root);
    this.controls = new PolicyControls(root, this.parts, (policy, lock, dragging) => this.ask({ policy, lock }, dragging));

    const kept = server.recall("icu");
    this.link = !loaded && location.search && location.search !== kept?.query ? location.search : null;
    loaded = true;
    /** @type {State} */
    this.state = { ...(this.link ? {} : kept?.state), ...server.handover };
    /** @type {string | null} */
    this.review = null;

    const { parts } = this;
    for (const name of ["model", "cohort", "event", "split", "device"]) {
      parts[name].onchange = () => {
        parts.dismiss.click();
        this.ask({ [name]: parts[name].value });
      };
    }
    parts.dismiss.onclick = () => {
      parts.notices.replaceChildren();
      parts.notice.hidden = true;
    };
    parts.about.ontoggle = parts.filterForm.ontoggle = () => this.ask();
    this.filters = new Filters(parts, () => this.state.where ?? [], (where) => {
      parts.dismiss.click();
      this.ask({ where });
    });
  }

  /** @param {State} changes */
  ask(changes = {}, dragging = false) {
    Object.assign(this.state, changes);
    if (!dragging) this.keep();
    this.server.send(this.request(dragging));
  }

  // For work that Python has not finished.
  askAgain() {
    this.server.askAgain(this.request(false));
  }

  request(dragging) {
    const { link, review, state } = this;
    const [about, filtering] = [this.parts.about, this.parts.filterForm].map((part) => part.matches(":popover-open"));
    return { ...this.own, state, link, review, dragging, about, filtering };
  }

  keep() {
    if (!this.link) this.server.keep("icu", { state: this.state, query: location.search });
  }

  /** Opens the replay at a moment. @param {{ stay: string, hours: number }} moment */
  replay(moment) {
    Object.assign(this.state, moment, { edit: null });
    this.keep();
    this.server.go("early_warning");
  }

  /**
   * Draws the shared part of an answer, and returns whether the page has anything to draw.
   * @param {IcuAnswer} answer
   * @param {boolean} settled
   */
  take({ corrected, notices, choices, opening, review, setup, about, columns, panel, page }, settled) {
    const { root, parts, state, controls } = this;
    if (settled) {
      Object.assign(state, corrected);
      this.link = null;
      if (page?.query) history.replaceState(history.state, "", `?${page.query}`);
      this.keep();
      for (const [name, options] of Object.entries({ ...choices, ...(about ? { device: about.devices } : {}) })) {
        fill(parts[name], Object.entries(options), ([value, text]) => new Option(text, value));
        parts[name].value = state[name];
      }
      if (notices.length) {
        parts.notices.append(...notices.map((text) => element("p", {}, text)));
        parts.notice.hidden = false;
      }
    }
    const ready = Boolean(panel || page);
    root.classList.toggle("opening", !ready);
    for (const section of root.querySelectorAll(":scope > :is(section, .side)")) section.inert = !ready;
    showWorking(parts.opening, opening?.working);
    say(parts.failure, opening?.problem);
    if (opening?.working && settled) this.askAgain();
    if (!panel || !review) return false;

    if (setup && review !== this.review) {
      this.review = review;
      root.classList.toggle("unlabelled", !setup.labelled);
      root.classList.toggle("one-score", setup.singleScore);
      parts.simulated.hidden = !setup.simulated;
      parts.whichStays.textContent = setup.whichStays;
      say(parts.otherEvent, setup.otherEvent);
      parts.notes.textContent = setup.notes;
      this.filters.show(setup.filters);
      controls.setUp(setup, panel.policy);
    }
    if (columns) this.filters.offer(columns);
    if (about) {
      fill(parts.aboutLines, about.lines, (text) => element("p", {}, text));
      say(parts.commands, about.commands);
    }
    showTiles(parts.figures, panel.tiles);
    parts.uncounted.textContent = panel.uncounted;
    say(parts.tuningNote, panel.tuningNote);
    controls.follow(panel);
    if (settled) controls.confirm(panel, state.lock ?? null);
    return true;
  }
}

/** @param {any} box @param {Working | undefined} working */
export function showWorking(box, working) {
  box.hidden = !working;
  if (!working) return;
  const [text, bar] = box.children;
  text.textContent = working.doing;
  if (working.done === null) bar.removeAttribute("value");
  else bar.value = working.done;
}

/** @param {any} list @param {Tile[]} tiles */
export function showTiles(list, tiles) {
  if (list.children.length !== tiles.length) {
    list.innerHTML = '<div><dt></dt><dd class="value"></dd><dd class="muted"></dd></div>'.repeat(tiles.length);
  }
  tiles.forEach(({ name, label, value, detail, meaning }, i) => {
    const tile = Object.assign(list.children[i], { title: meaning });
    tile.dataset.figure = name;
    [label, value, detail].forEach((text, line) => {
      if (tile.children[line].textContent !== text) tile.children[line].textContent = text;
    });
  });
}
