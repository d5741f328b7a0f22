/** What a load has found out about a key. */
export const mark = {
  /** The delivery has a record for it. */
  met: 1,
  /** Its records were not all seen together, or were put off, so it is judged once the delivery has been read. */
  scattered: 2,
  /** It may be alive, so a full delivery that lacks it has to look at it. */
  candidate: 4,
  /** Its fingerprint may not match its history. */
  stale: 8,
  /** Its newest fingerprint has been passed. */
  indexed: 16,
  /** Its records were put off before any was written. */
  unwritten: 32,
  /** A ragged record may be its record. */
  uncertain: 64,
} as const;

const pageSize = 2 ** 16;

function pageOf(bsk: number): number {
  return bsk < 2 ** 31 ? bsk >> 16 : Math.floor(bsk / pageSize);
}

/** One byte for each `bsk`. Keys are numbered densely, so this is far smaller and faster than a Set. */
export class KeyMarks {
  /** Sparse, where imported keys have left gaps. */
  readonly #pages: Uint8Array[] = [];
  #used = 0;

  get(bsk: number): number {
    return this.#pages[pageOf(bsk)]?.[bsk & (pageSize - 1)] ?? 0;
  }

  /** Returns the marks that the key had before. */
  add(bsk: number, marks: number): number {
    const number = pageOf(bsk);
    this.#pages[number] ??= new Uint8Array(pageSize);
    const page = this.#pages[number];
    const place = bsk & (pageSize - 1);
    const before = page[place] as number;
    page[place] = before | marks;
    this.#used |= marks;
    return before;
  }

  /** Notes a record, or a batch's records, for a key, and says whether they are its first. */
  meet(bsk: number): boolean {
    if ((this.add(bsk, mark.met) & mark.met) === 0) return true;
    this.add(bsk, mark.scattered);
    return false;
  }

  /** The keys, in order, that have one mark and lack another. */
  having(wanted: number, unwanted: number = 0): number[] {
    const keys: number[] = [];
    if ((this.#used & wanted) === 0) return keys;
    for (const [number, page] of Object.entries(this.#pages)) {
      for (let place = 0; place < pageSize; place++) {
        if (((page[place] as number) & (wanted | unwanted)) === wanted)
          keys.push(Number(number) * pageSize + place);
      }
    }
    return keys;
  }
}
