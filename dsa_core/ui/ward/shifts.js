// The three shifts that the browser holds, and what they show at a moment.
import { decode } from "../live/arrays.js";

/** @import { DrawnAlarms, DrawnStay, Shifts } from "./messages" */
/** @typedef {ReturnType<Held["patient"]>} Patient */

// The codes of `ward/alarming.py`.
export const [QUIET, ALARM, SILENCED, EVENT, UNSCORED] = [0, 1, 2, 3, 4];
export const [FALSE, TRUE, PENDING, RESUMED] = [0, 1, 2, 3];
const SAME = 1e-4;

const decodeAll = (arrays) => Object.fromEntries(Object.entries(arrays).map(([name, array]) => [name, decode(array)]));

export class Held {
  /** @param {Shifts} shifts */
  constructor(shifts) {
    const { value, height, age, pmf } = shifts;
    this.shifts = shifts;
    this.byStep = decodeAll({ value, height, age, pmf });
    this.parts = +pmf.shape.split(",")[1];
    this.severalUnits = new Set(shifts.places.map(([unit]) => unit)).size > 1;
    /** @type {Record<string, any>} */
    this.alarms = {};
    const shown = (options) => new Intl.DateTimeFormat("sv", { timeZone: shifts.zone ?? "UTC", ...options });
    this.formats = { date: shown({ dateStyle: "short" }), time: shown({ timeStyle: "short" }) };
  }

  /** @param {DrawnAlarms} alarms */
  takeAlarms(alarms) {
    this.alarms = decodeAll(alarms);
  }

  // The first shift is there for the course of the second.
  covers(at) {
    return at >= this.shifts.bounds[1] - SAME && at < this.shifts.bounds[3] - SAME;
  }

  shiftAt(at) {
    const { bounds } = this.shifts;
    const begin = at < bounds[2] - SAME ? 1 : 2;
    return { begin: bounds[begin], end: bounds[begin + 1], middle: begin === 1 && this.covers(at) };
  }

  timeOfDay(at) {
    return this.formats.time.format((at + SAME) * 3.6e6);
  }

  text(at) {
    const day = this.shifts.zone ? this.formats.date.format((at + SAME) * 3.6e6) : `Day ${Math.floor((at + SAME) / 24) + 1},`;
    return `${day} ${this.timeOfDay(at)}`;
  }

  /** @param {DrawnStay} stay */
  rowAt(stay, at) {
    return Math.min(Math.max(Math.floor((at - stay.first + SAME) / this.shifts.step), 0), stay.rows - 1);
  }

  /** As `Board.patients` has it. @param {DrawnStay} stay */
  patient(stay, at) {
    const { byStep, alarms, shifts } = this;
    const row = this.rowAt(stay, at);
    const step = stay.start + row;
    const waited = Math.max(at - stay.first - row * shifts.step, 0);
    const age = byStep.age[step] + waited;
    return {
      stay, row, step, age, waited,
      value: byStep.value[step],
      status: waited > shifts.staleHours ? UNSCORED : alarms.status[step],
      level: alarms.level[step] / 255,
      silenced: alarms.silenced[step] / 60 - waited,
      stale: age > shifts.staleHours + SAME,
      outcome: alarms.outcome?.[step],
      onset: alarms.onset?.[step] / 60,
    };
  }

  patients(at) {
    return this.shifts.stays.filter(({ arrives, leaves }) => arrives <= at + SAME && (leaves ?? Infinity) > at + SAME).map((stay) => this.patient(stay, at));
  }

  // By patient, latest first: the alarms since the shift began.
  alarmed(at) {
    const [{ begin }, { status }] = [this.shiftAt(at), this.alarms];
    const found = this.shifts.stays.map((stay) => {
      const steps = [];
      for (let row = this.rowAt(stay, begin), last = this.rowAt(stay, at); row <= last; row++) {
        if (status[stay.start + row] !== ALARM) continue;
        const time = stay.first + row * this.shifts.step;
        if (time >= begin - SAME && time <= at + SAME) steps.push(stay.start + row);
      }
      return { stay, steps, time: stay.first + ((steps.at(-1) ?? 0) - stay.start) * this.shifts.step };
    });
    return found.filter(({ steps }) => steps.length).sort((one, other) => other.time - one.time);
  }

  placeName(place) {
    const [unit, bed] = this.shifts.places[place];
    const name = /^\d+$/.test(bed) ? `Bed ${bed}` : bed;
    return this.severalUnits ? `${unit} ${bed}`.trim() : name;
  }

  figure(value) {
    if (!this.shifts.givesRisk) return `${+value.toPrecision(3)}`;
    return value < 0.0005 ? "<0.1%" : value >= 0.9995 ? ">99.9%" : `${(100 * value).toFixed(1)}%`;
  }
}

export function duration(hours) {
  return hours < 0.99 ? `${Math.round(60 * hours)} min` : hours < 48 ? `${+hours.toFixed(1)} h` : `${Math.round(hours / 24)} days`;
}

const COUNTS = new Intl.NumberFormat("en");
export const counted = (count, noun) => `${COUNTS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
