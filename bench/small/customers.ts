import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTable } from '@red/core';
import { Extracts } from '../load/extracts.js';
import { customerColumns as columns } from '../load/shapes.js';

export const customer = defineTable({ name: 'customer', key: ['id'], columns });

export const idOf = (key: number): string => `C${String(key).padStart(8, '0')}`;

/** A full extract in shuffled order, from which deltas can be cut. */
export class CustomerFile {
  readonly path: string;
  readonly extracts: Extracts;
  readonly #header: string;
  readonly #lines: string[];

  constructor(folder: string, rows: number) {
    this.path = join(folder, `customers-${rows}.csv`);
    this.extracts = new Extracts(rows);
    this.extracts.write(this.path);
    const [header = '', ...lines] = readFileSync(this.path, 'utf8').split('\n', 100_001);
    this.#header = header;
    this.#lines = lines.filter((line) => line !== '');
  }

  /** CSV in which `rows` customers have a new name. Each turn takes the next ones. */
  delta(rows: number, turn: number): Buffer {
    const lines = Array.from({ length: rows }, (_, index) =>
      (this.#lines[(turn * rows + index) % this.#lines.length] as string).replace(/,[^,]*/, `,Name ${turn}`),
    );
    return Buffer.from(`${[this.#header, ...lines].join('\n')}\n`);
  }
}
