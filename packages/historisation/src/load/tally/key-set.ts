const keysPerPage = 2 ** 16;
const wordsPerPage = keysPerPage / 32;

function pageOf(bsk: number): number {
  return bsk < 2 ** 31 ? bsk >> 16 : Math.floor(bsk / keysPerPage);
}

/** A set of keys, with one bit for each `bsk`. Keys are numbered densely, so this is far smaller and faster than a Set. */
export class KeySet {
  /** A sparse array, since imported keys can leave wide gaps. */
  readonly #pages: Int32Array[] = [];

  has(bsk: number): boolean {
    const page = this.#pages[pageOf(bsk)];
    return page !== undefined && ((page[(bsk >> 5) & (wordsPerPage - 1)] as number) & (1 << bsk)) !== 0;
  }

  /** Says whether the key is new to the set. */
  add(bsk: number): boolean {
    const number = pageOf(bsk);
    this.#pages[number] ??= new Int32Array(wordsPerPage);
    const page = this.#pages[number];
    const at = (bsk >> 5) & (wordsPerPage - 1);
    const before = page[at] as number;
    // A shift uses only the lowest five bits of its count.
    page[at] = before | (1 << bsk);
    return page[at] !== before;
  }

  /** The keys in rising order, less those of another set. */
  toArray(except?: KeySet): number[] {
    const keys: number[] = [];
    for (const [name, page] of Object.entries(this.#pages)) {
      const number = Number(name);
      const excepted = except ? except.#pages[number] : undefined;
      for (let at = 0; at < wordsPerPage; at++) {
        const word = (page[at] as number) & ~(excepted?.[at] ?? 0);
        for (let bit = 0; word !== 0 && bit < 32; bit++)
          if (word & (1 << bit)) keys.push(number * keysPerPage + at * 32 + bit);
      }
    }
    return keys;
  }
}
