import { closeSync, openSync, writeSync } from 'node:fs';
import { csvText } from './csv-text.js';
import { type Shape, scramble, shapes, type Value } from './shapes.js';

const left = -1;
const rowsInPart = 1000;

/** A table that lives from day to day: each day 1% changes, 0.5% leaves and 0.5% is new. */
export class Extracts {
  readonly shape: Shape;
  /** By key. A row is made from it only when it is written. */
  #revisions: Int16Array;
  #day = 0;

  constructor(rows: number, shape: Shape = shapes.customer) {
    this.shape = shape;
    this.#revisions = new Int16Array(rows);
  }

  get size(): number {
    return this.#revisions.reduce((count, revision) => (revision === left ? count : count + 1), 0);
  }

  nextDay(): { added: number; changed: number; deleted: number } {
    this.#day++;
    const counts = { added: 0, changed: 0, deleted: 0 };
    const revisions = this.#revisions;
    revisions.forEach((revision, key) => {
      const fate = revision === left ? undefined : scramble(key, 1000 + this.#day) % 200;
      if (fate === 0 || fate === 1) {
        revisions[key] = revision + 1;
        counts.changed++;
      } else if (fate === 2) {
        revisions[key] = left;
        counts.deleted++;
      } else if (fate === 3) counts.added++;
    });
    this.#revisions = new Int16Array(revisions.length + counts.added);
    this.#revisions.set(revisions);
    return counts;
  }

  /** One that goes its own way from here. */
  copy(): Extracts {
    const copy = new Extracts(0, this.shape);
    copy.#revisions = this.#revisions.slice();
    copy.#day = this.#day + 500;
    return copy;
  }

  changeEveryRow(): void {
    this.changeOneIn(1);
  }

  /** Gives the changed rows alone. */
  changeOneIn(count: number): Extracts {
    this.#day++;
    const delta = this.copy();
    this.#revisions.forEach((revision, key, revisions) => {
      const changes = revision !== left && scramble(key, 1000 + this.#day) % count === 0;
      if (changes) revisions[key] = revision + 1;
      delta.#revisions[key] = changes ? revision + 1 : left;
    });
    return delta;
  }

  /** The day's rows in parts, in another order each day. */
  *parts(): Generator<Value[][]> {
    const keys = new Int32Array(this.size);
    let count = 0;
    this.#revisions.forEach((revision, key) => {
      if (revision !== left) keys[count++] = key;
    });
    for (let index = keys.length - 1; index > 0; index--) {
      const other = scramble(index, 5000 + this.#day) % (index + 1);
      [keys[index], keys[other]] = [keys[other] as number, keys[index] as number];
    }
    for (let start = 0; start < keys.length; start += rowsInPart) {
      yield Array.from(keys.subarray(start, start + rowsInPart), (key) =>
        this.shape.values(key, this.#revisions[key] as number, this.#day),
      );
    }
  }

  write(path: string): void {
    const { header, lineOf } = csvText(this.shape);
    this.#writeLines(path, header, lineOf);
  }

  writeJsonLines(path: string): void {
    const names = Object.keys(this.shape.columns);
    this.#writeLines(path, '', (row) => {
      const object: Record<string, unknown> = {};
      for (let index = 0; index < names.length; index++) object[names[index] as string] = row[index];
      return `${JSON.stringify(object)}\n`;
    });
  }

  #writeLines(path: string, header: string, lineOf: (row: Value[]) => string): void {
    const file = openSync(path, 'w');
    writeSync(file, header);
    for (const rows of this.parts()) writeSync(file, rows.map(lineOf).join(''));
    closeSync(file);
  }
}
