import type { MirrorSettings } from './mirror-settings.js';
import type { Position } from './position.js';
import type { SourceTable } from './source-table.js';

/** The options that a mirror remembers from call to call. */
export interface Choices extends Omit<MirrorSettings, 'name' | 'tables' | 'reset'> {
  /** The tables for which a call has given a definition. */
  readonly declared?: readonly string[] | undefined;
  /** Columns that `dropColumn` has removed, or that a table's origin lacked. Only `include` brings one back. */
  readonly keptOut?: readonly string[] | undefined;
}

/** The table of the warehouse that a source table goes to. */
export interface Target {
  readonly name: string;
  /** The id of the stored column for each source column, by its number. */
  readonly columns: Readonly<Record<number, string>>;
  /** `none` until a snapshot from which it is followed. A `stale` table takes changes, and needs another snapshot. */
  readonly rows: 'none' | 'stale' | 'current';
  /** The last reversal in the table that the mirror knows of. A later one makes it stale. */
  readonly reversal?: number | undefined;
}

/** A table in the mirrored schemas, as it was at the mirror's position. */
export interface KnownTable {
  readonly source: SourceTable;
  /** Options go on matching a table or a column that has been renamed. Columns go by their numbers. */
  readonly formerNames: readonly string[];
  readonly formerColumnNames: Readonly<Record<number, readonly string[]>>;
  /** The columns that were added since the mirror first saw the table, by their numbers. */
  readonly addedColumns?: Readonly<Record<number, AddedColumn>> | undefined;
  readonly target?: Target | undefined;
  /** Further names under which the options exclude its columns, or make them personal. */
  readonly protectedAs?: readonly string[] | undefined;
  /** The table of the warehouse that it is to go on with, because it has taken the place of that one's source. */
  readonly succeeds?: string | undefined;
  readonly origin?: Origin | undefined;
  /** Set for a table that the options choose, and that is not mirrored. */
  readonly leftOut?: LeftOut | undefined;
}

export interface AddedColumn {
  /** The names of the columns that it seems to be a copy of. It is excluded or personal if one of them is. */
  readonly copyOf: readonly string[];
  /** Set once its first values have been compared with those of the other columns. */
  readonly isCompared?: true | undefined;
}

/** Where the rows of a table that has no target come from. */
export interface Origin {
  /** `itself`: it was mirrored before. `similar` is a guess, and the others are certain. */
  readonly kind: 'itself' | 'replaced' | 'partition' | 'similar';
  /** The name of that table in the source, and in the warehouse if it was mirrored. */
  readonly table: string;
  readonly target?: string | undefined;
  /** Its columns that were not mirrored. */
  readonly withheld: readonly string[];
}

export interface LeftOut {
  readonly reason: string;
  /** Changes are being missed that the user would expect in history. */
  readonly needsAttention: boolean;
}

export interface Setup {
  /** The source's cluster, by its system identifier, and the database in it. Unset after `removeMirror`. */
  readonly system?: string | undefined;
  readonly database: string;
  /** Also the name of the publication, unless the options name one. */
  readonly slot?: string | undefined;
  readonly publicationOid?: number | undefined;
  readonly choices: Choices;
  readonly tables: readonly KnownTable[];
  /** The tables of the warehouse that this mirror has ever written. */
  readonly owned: readonly string[];
}

/** What a mirror last measured. */
export interface Health {
  /** In milliseconds since 1970. */
  readonly at: number;
  readonly isRunning: boolean;
  readonly lagSeconds: number;
  readonly slot?: SlotSize | undefined;
  readonly error?: { readonly code: string; readonly message: string } | undefined;
}

export interface SlotSize {
  /** The WAL that the source keeps for it. */
  readonly walBytes: number;
  /** How much more WAL it takes until the source gives the slot up. Unset if there is no limit. */
  readonly spareBytes?: number | undefined;
}

/** A mirror's row in `adm.mirror`. */
export interface MirrorRecord {
  readonly name: string;
  /** Raised by each process that starts the mirror. An earlier process can then store nothing more. */
  readonly turn: number;
  /** History has every source transaction that committed before this. Unset until the first snapshot. */
  readonly position?: Position | undefined;
  /** The last commit that the slot sent before that position, by its place and time. */
  readonly lastCommit?: string | undefined;
  /** The business time of the last change or snapshot. */
  readonly time?: number | undefined;
  readonly setup: Setup;
  readonly health?: Health | undefined;
}

export function publicationOf({ choices, slot }: Pick<Setup, 'choices' | 'slot'>): string | undefined {
  return choices.publication ?? slot;
}
