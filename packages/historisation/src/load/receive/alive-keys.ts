/** The keys that have a row in history, and which of them the source has. Bit `n` of a word is the key `32 * word + n`. */
export class AliveKeys {
  size: number = 0;
  #met = 0;
  readonly #unmet = new Map<number, number>();

  add(word: number, bits: number, count: number): void {
    this.#unmet.set(word, bits);
    this.size += count;
  }

  meet(word: number, bits: number, records: number): void {
    this.#unmet.set(word, (this.#unmet.get(word) as number) & ~bits);
    this.#met += records;
  }

  /** Gives nothing if a key was met twice. */
  missing(): number[] | undefined {
    const keys: number[] = [];
    for (const [word, bits] of this.#unmet)
      for (let bit = 0; bits !== 0 && bit < 32; bit++) if ((bits >>> bit) & 1) keys.push(32 * word + bit);
    return this.#met + keys.length === this.size ? keys.sort((left, right) => left - right) : undefined;
  }
}
