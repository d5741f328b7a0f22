import { closeSync, openSync, writeSync } from 'node:fs';
import { type Shape, scramble, shapes, type Value } from './shapes.js';

const left = -1;

export function csvField(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'string' && /[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
}

/** A table that lives from day to day: each day 1% changes, 0.5% leaves and 0.5% is new. */
export class Extracts {
  readonly shape: Shape;
  #revisions: number[];
  #day = 0;

  constructor(rows: number, shape: Shape = shapes.customer) {
    this.shape = shape;
    this.#revisions = Array.from({ length: rows }, () => 0);
  }

  get size(): number {
    return this.#revisions.filter((revision) => revision !== left).length;
  }

  nextDay(): void {
    this.#day++;
    this.#revisions.forEach((revision, key, revisions) => {
      const fate = revision === left ? undefined : scramble(key, 1000 + this.#day) % 200;
      if (fate === 0 || fate === 1) revisions[key] = revision + 1;
      if (fate === 2) revisions[key] = left;
      if (fate === 3) revisions.push(0);
    });
  }

  /** One that goes its own way from here. */
  copy(): Extracts {
    const copy = new Extracts(0, this.shape);
    copy.#revisions = [...this.#revisions];
    copy.#day = this.#day + 500;
    return copy;
  }

  changeEveryRow(): void {
    this.#day++;
    this.#revisions.forEach((revision, key, revisions) => {
      if (revision !== left) revisions[key] = revision + 1;
    });
  }

  /** The day's rows in parts, in another order each day. */
  *parts(): Generator<Value[][]> {
    const keys = Int32Array.from(this.#revisions.keys()).filter((key) => this.#revisions[key] !== left);
    for (let index = keys.length - 1; index > 0; index--) {
      const other = scramble(index, 5000 + this.#day) % (index + 1);
      [keys[index], keys[other]] = [keys[other] as number, keys[index] as number];
    }
    for (let start = 0; start < keys.length; start += 25_000) {
      yield Array.from(keys.subarray(start, start + 25_000), (key) =>
        this.shape.values(key, this.#revisions[key] as number, this.#day),
      );
    }
  }

  write(path: string): void {
    this.#writeLines(path, `${Object.keys(this.shape.columns)}\n`, (row) => row.map(csvField).join(','));
  }

  writeJsonLines(path: string): void {
    const names = Object.keys(this.shape.columns);
    this.#writeLines(path, '', (row) =>
      JSON.stringify(Object.fromEntries(names.map((name, index) => [name, row[index]]))),
    );
  }

  #writeLines(path: string, header: string, lineOf: (row: Value[]) => string): void {
    const file = openSync(path, 'w');
    writeSync(file, header);
    for (const rows of this.parts()) writeSync(file, `${rows.map(lineOf).join('\n')}\n`);
    closeSync(file);
  }
}
