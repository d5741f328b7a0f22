import type { ErasureCounts, QualifiedName } from '@red/historisation/internal';

export type { QualifiedName };

/** What was done, in counts alone. */
export interface Outcome {
  /** By historised table. `deleted`, `anonymised` and `held` count versions. */
  readonly tables: Readonly<Record<string, Readonly<ErasureCounts>>>;
  /** The counts of versions and statements again: by table, and then by each business domain that had any. */
  readonly domains: Readonly<
    Record<string, Readonly<Record<string, Readonly<Omit<ErasureCounts, 'rejects' | 'staged'>>>>>
  >;
  /** The tables that no reference or link connects to the subject, with their personal columns. They were not searched. */
  readonly unconnected: Readonly<Record<string, readonly string[]>>;
  /** By linked table: its rows, and the entries of its history. */
  readonly tracked: Readonly<Record<string, { readonly rows: number; readonly entries: number }>>;
  readonly marts: Readonly<Record<string, { readonly removed: number; readonly recomputed: boolean }>>;
  /** The tables that hold dead tuples of the erased rows until `rewriteTables`. */
  readonly relations: readonly QualifiedName[];
  /** What it takes to remove the last traces from the database's files. None in memory. */
  readonly nextSteps: readonly string[];
  /** Where the data may still be, outside the warehouse. */
  readonly beyondReach: readonly string[];
}

/** It has no personal data, and is meant to be kept. */
export interface Receipt extends Outcome {
  /** The erasure's id in the ledger. */
  readonly id: string;
  /** Its run in the run log. A preview has none. */
  readonly run: number | undefined;
  readonly preview: boolean;
  readonly at: string;
  readonly table: string;
  /** Fused keys count each. `unknown` of them were never loaded, and are only kept out. */
  readonly subjects: number;
  readonly unknown: number;
  /** The day until which each table under a legal hold keeps its rows. */
  readonly holds: Readonly<Record<string, string>>;
}

export const rewriteStep: string =
  'Call rewriteTables() with this receipt, to remove the dead tuples from the files.';

export const beyondReach: readonly string[] = [
  'source files and source systems',
  'backups and dumps; apply the exported ledger after a restore',
  "the write-ahead log, its archives, and the server's own logs",
  'copies that readers have made, and tables that are neither historised nor linked',
];
