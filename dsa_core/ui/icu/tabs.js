// A row of tabs, each of which names its sheet by `data-tab`.

export class Tabs {
  /** @param {any} list @param {(tab: string) => void} choose */
  constructor(list, choose) {
    this.desk = list.parentElement;
    this.tabs = [...list.children];
    for (const [number, tab] of this.tabs.entries()) {
      tab.onclick = () => {
        this.sheet(tab.value).ariaBusy = true;
        choose(tab.value);
      };
      tab.onkeydown = ({ key }) => {
        const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
        const next = move && this.tabs.at((number + move) % this.tabs.length);
        next?.focus();
        next?.click();
      };
    }
  }

  sheet(name) {
    return this.desk.querySelector(`[data-tab="${name}"]`);
  }

  show(name) {
    for (const tab of this.tabs) {
      const chosen = tab.value === name;
      Object.assign(tab, { ariaSelected: chosen, tabIndex: chosen ? 0 : -1 });
      this.sheet(tab.value).hidden = !chosen;
    }
  }
}
