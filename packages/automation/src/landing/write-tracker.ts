export interface ObservedFile {
  readonly name: string;
  readonly signature: string;
  readonly size: number;
  /** Reads the file, so it is called only once for each signature. */
  looksCutOff(): boolean;
}

interface Progress {
  readonly signature: string;
  readonly firstSeen: number;
  readonly lastChange: number;
  readonly cutOff: boolean;
}

// Both are multiples of the job's `quiet` time.
const maxWait = 60;
const waitMidLine = 5;

/**
 * Decides from repeated scans when a file is completely written. It uses only this process's clock, because the times
 * of files on a network share come from another one.
 */
export class WriteTracker {
  #progress = new Map<string, Progress>();

  constructor(private readonly quiet: number) {}

  /** Takes all files that wait to be loaded. Returns, for each, how many more milliseconds it must stay unchanged. */
  observe(files: readonly ObservedFile[], now: number): Map<string, number> {
    const current = new Map<string, Progress>();
    const waits = new Map<string, number>();
    for (const { name, signature, size, looksCutOff } of files) {
      const before = this.#progress.get(name);
      const progress =
        before?.signature === signature
          ? before
          : { signature, firstSeen: before?.firstSeen ?? now, lastChange: now, cutOff: looksCutOff() };
      current.set(name, progress);
      // A writer that has taken long may also pause long. One that has written nothing may be waiting for its data.
      const forSlowWriter =
        size === 0 ? Number.POSITIVE_INFINITY : 2 * (progress.lastChange - progress.firstSeen);
      const minimum = progress.cutOff ? waitMidLine * this.quiet : this.quiet;
      const needed = Math.min(Math.max(minimum, forSlowWriter), maxWait * this.quiet);
      waits.set(name, Math.max(0, needed - (now - progress.lastChange)));
    }
    this.#progress = current;
    return waits;
  }

  /** The wait for a file that is open for writing. After `maxWait` it is infinite, so that other files stop waiting. */
  whileOpen(name: string, now: number): number {
    const unchangedFor = now - (this.#progress.get(name)?.lastChange ?? now);
    return unchangedFor < maxWait * this.quiet ? 2 * this.quiet : Number.POSITIVE_INFINITY;
  }

  /** When a waiting file was first seen. */
  firstSeen(name: string): number {
    return this.#progress.get(name)?.firstSeen ?? 0;
  }

  /** Call it when a file has been dealt with, so that the next file of this name starts afresh. */
  forget(name: string): void {
    this.#progress.delete(name);
  }
}
