export interface Sighting {
  readonly name: string;
  readonly signature: string;
  readonly size: number;
  /** Asked once for each signature. */
  looksCutOff(): boolean;
}

interface Watch {
  readonly signature: string;
  readonly firstSeen: number;
  readonly lastChange: number;
  readonly cutOff: boolean;
}

// In quiet times.
const longestWait = 60;
const waitMidLine = 5;

/**
 * Tells from repeated looks when a file is completely written. It goes by this process's clock alone, since the
 * times of files on a share come from another.
 */
export class Settling {
  readonly #quiet: number;
  #watches = new Map<string, Watch>();

  constructor(quiet: number) {
    this.#quiet = quiet;
  }

  /** Takes all files that wait to be loaded, and gives for each how much longer it must stay as it is. */
  observe(files: readonly Sighting[], now: number): Map<string, number> {
    const watches = new Map<string, Watch>();
    const waits = new Map<string, number>();
    for (const { name, signature, size, looksCutOff } of files) {
      const before = this.#watches.get(name);
      const watch =
        before?.signature === signature
          ? before
          : { signature, firstSeen: before?.firstSeen ?? now, lastChange: now, cutOff: looksCutOff() };
      watches.set(name, watch);
      // A writer that has taken long may pause long, and one that has written nothing may be waiting for its data.
      const patience = size === 0 ? Number.POSITIVE_INFINITY : 2 * (watch.lastChange - watch.firstSeen);
      const least = watch.cutOff ? waitMidLine * this.#quiet : this.#quiet;
      const needed = Math.min(Math.max(least, patience), longestWait * this.#quiet);
      waits.set(name, Math.max(0, needed - (now - watch.lastChange)));
    }
    this.#watches = watches;
    return waits;
  }

  /** The wait of a file that is still open for writing. One that may never be closed holds up no other for long. */
  whileOpen(name: string, now: number): number {
    const still = now - (this.#watches.get(name)?.lastChange ?? now);
    return still < longestWait * this.#quiet ? 2 * this.#quiet : Number.POSITIVE_INFINITY;
  }

  /** When a waiting file first turned up. */
  firstSeen(name: string): number {
    return this.#watches.get(name)?.firstSeen ?? 0;
  }

  /** The next file of this name starts afresh. */
  forget(name: string): void {
    this.#watches.delete(name);
  }
}
