export interface FoundKey {
  /** It may be unset for a key that an erasure has replaced by a digest. */
  readonly bsk: number | undefined;
  /** True if the erasure ledger has an entry for it. */
  readonly isInLedger: boolean;
}

/** The keys that an edit names. A key is given in its encoded form, or by its `bsk`. */
export interface EditedKeys {
  find(table: string, key: string | number): Promise<FoundKey>;
  /**
   * Also makes other edits of a known key wait until the transaction ends. Above read committed it fails if one has
   * committed after the snapshot.
   */
  lock(table: string, key: string | number): Promise<FoundKey>;
}
