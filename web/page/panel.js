/** The page's buttons, sliders and labels. Names from the file are only ever set as text. */
import { LIMBS } from "../deepmimic.js";
import { isForGame } from "./steering.js";

/** @import { Object3D } from "three" */
/** @import { Limb } from "../deepmimic.js" */
/** @import { Game } from "./game.js" */
/** @import { Description } from "./hero.js" */

const PHONE_HEADER = 40; // Pixels.
const ACTIVITIES = { following: "Balancing", down: "Down", gettingUp: "Getting up" };

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${kind.name} with the id "${id}".`);
}

export class Panel {
  #game;
  #idle;
  #take = element("take", HTMLSelectElement);
  #part = element("part", HTMLSelectElement);
  #strength = element("strength", HTMLInputElement);
  #assist = element("assist", HTMLInputElement);
  #helpsRunning = element("helps-running", HTMLInputElement);
  #plain = element("plain", HTMLInputElement);
  #limp = element("limp", HTMLButtonElement);
  #status = element("status", HTMLElement);

  /**
   * @param {Game} game
   * @param {Description} description
   */
  constructor(game, { title, takes, gaits }) {
    this.#game = game;
    this.#idle = gaits.idle;
    document.title = `${title}, with physics`;
    element("title", HTMLElement).textContent = title;
    for (const name of takes) this.#take.add(new Option(name));
    if (matchMedia("(min-width: 760px) and (min-height: 600px)").matches) {
      for (const card of document.querySelectorAll("details")) card.open = true;
    } else {
      // There is room for one at a time.
      for (const card of document.querySelectorAll("details")) card.name = "card";
    }

    for (const type of ["resize", "toggle"]) addEventListener(type, () => this.#makeRoom(), true);
    this.#makeRoom();

    const clicks = {
      previous: () => this.#choose(this.#take.selectedIndex - 1),
      next: () => this.#choose(this.#take.selectedIndex + 1),
      throw: () => game.throwAtHero("light"),
      heavy: () => game.throwAtHero("heavy"),
      limp: () => this.#setLimp(this.#limp.ariaPressed !== "true"),
      reset: () => {
        this.#restoreDefaults();
        game.reset();
      },
    };
    for (const [id, action] of Object.entries(clicks)) {
      element(id, HTMLButtonElement).addEventListener("click", action);
    }
    this.#take.addEventListener("change", () => this.#choose(this.#take.selectedIndex));
    this.#part.addEventListener("change", () => this.#showSliders());
    this.#strength.addEventListener("input", () => {
      this.#setStrength(this.#chosenLimbs, this.#strength.valueAsNumber);
    });
    this.#assist.addEventListener("input", () => this.#showSliders());
    addEventListener("keydown", (event) => {
      // Steering goes by a key's place, so on some layouts it has taken one of these letters.
      if (event.defaultPrevented) return;
      const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
        ({ ariaKeyShortcuts }) => ariaKeyShortcuts === event.key.toUpperCase(),
      );
      if (!(control instanceof HTMLElement) || !isForGame(event)) return;
      event.preventDefault();
      if (!event.repeat) control.click();
    });
    this.#restoreDefaults();
  }

  /** An open card lies along the bottom of a narrow screen, and along the right of any other. */
  #makeRoom() {
    const card = document.querySelector("details[open]")?.getBoundingClientRect();
    const isBelow = card && card.width > 0.8 * innerWidth;
    this.#game.stage.cover({
      right: card && !isBelow ? innerWidth - card.left : 0,
      bottom: isBelow ? card.height - PHONE_HEADER : 0,
    });
  }

  #restoreDefaults() {
    this.#take.selectedIndex = this.#idle;
    this.#assist.valueAsNumber = 100 * this.#game.hero.usualAssist;
    this.#helpsRunning.checked = true;
    this.#setLimp(false);
    this.#setStrength(LIMBS, 100);
  }

  /** @param {number} index */
  #choose(index) {
    const { walker, takes } = this.#game.hero;
    this.#take.selectedIndex = (index + this.#take.length) % this.#take.length;
    walker.choose(takes.get(this.#take.selectedIndex));
  }

  /** @param {boolean} limp */
  #setLimp(limp) {
    this.#limp.ariaPressed = String(limp);
    this.#game.hero.character.setLimp(limp);
  }

  get #chosenLimbs() {
    return LIMBS.filter((limb) => ["all", limb].includes(this.#part.value));
  }

  /**
   * @param {readonly Limb[]} limbs
   * @param {number} percent
   */
  #setStrength(limbs, percent) {
    for (const limb of limbs) this.#game.strengths.set(limb, percent / 100);
    this.#showSliders();
  }

  #showSliders() {
    const percents = this.#chosenLimbs.map((limb) => 100 * (this.#game.strengths.get(limb) ?? 1));
    this.#strength.valueAsNumber = percents.reduce((sum, own) => sum + own) / percents.length;
    for (const slider of [this.#strength, this.#assist]) {
      element(`${slider.id}-value`, HTMLElement).textContent = `${slider.value} %`;
      slider.ariaValueText = `${slider.value} %`;
    }
  }

  /** Gives the game the settings that it reads in each frame. */
  apply() {
    const { hero, twin } = this.#game;
    hero.walker.assist = this.#assist.valueAsNumber / 100;
    hero.walker.helpsRunning = this.#helpsRunning.checked;
    twin.model.visible = this.#plain.checked;
  }

  /** @param {boolean} steered */
  update(steered) {
    const { hero, twin } = this.#game;
    if (steered) this.#take.selectedIndex = this.#idle;
    const { activity } = hero.character;
    const isHelped = activity === "following" && hero.walker.runningAssist > hero.walker.assist;
    const status = isHelped ? "Running, with assist" : ACTIVITIES[activity];
    if (this.#status.textContent !== status) {
      this.#status.dataset.activity = activity;
      this.#status.textContent = status;
    }
    this.#placeTag("physics-tag", hero.model);
    this.#placeTag("plain-tag", twin.model);
  }

  /**
   * @param {string} id
   * @param {Object3D} model
   */
  #placeTag(id, model) {
    const tag = element(id, HTMLElement);
    tag.hidden = !this.#plain.checked;
    if (tag.hidden) return;
    const above = model.position.clone();
    above.y += 1.06 * this.#game.hero.height;
    const { x, y } = above.project(this.#game.stage.camera);
    tag.style.left = `${50 + 50 * x}%`;
    tag.style.top = `${50 - 50 * y}%`;
  }
}
