export interface StoredFingerprints {
  /** The full delivery that wrote them last. */
  readonly run: number;
  readonly seed: number;
  readonly segments: readonly Uint8Array[];
}

/** A cache of the fingerprints of each domain's last full delivery. */
export interface FingerprintStore {
  /** Gives nothing unless they were written with this signature. */
  read(domain: string, signature: string): Promise<StoredFingerprints | undefined>;
  /** Keeps the first `kept` segments, and appends the added ones. `kept` is either 0 or the number that is stored. */
  write(domain: string, signature: string, kept: number, added: StoredFingerprints): void;
  /** With `asOwner`, the time does not grow with the table. Postgres allows that only to the table's owner. */
  clear(options?: { readonly asOwner: boolean }): void;
}
