import type { Table } from '@red/core';

/** Which of a database's mirrors a call means. Most databases have one, and need neither option. */
export interface MirrorName {
  /** Unset, the database's name. */
  readonly name?: string | undefined;
  /** Unset, all schemas but Postgres's own and those of a warehouse. */
  readonly schemas?: readonly string[] | undefined;
}

/**
 * What is mirrored, and how. A table is written as `orders` or `sales.orders`, and a column as `orders.total` or
 * `*.total`. The mirror remembers its options, and a later call adds to them.
 */
export interface MirrorSettings extends MirrorName {
  /** Only these tables, or only these columns and the key. */
  readonly include?: readonly string[] | undefined;
  readonly exclude?: readonly string[] | undefined;
  /** Erasure removes these columns. */
  readonly personal?: readonly string[] | undefined;
  /** Readers with a grant on the table see these columns. The others are sensitive. */
  readonly visible?: readonly string[] | undefined;
  /** Keeps these columns as text, for values that their type cannot take in RED, such as a year before 1. */
  readonly asText?: readonly string[] | undefined;
  /** Other names in the warehouse, for tables or columns. */
  readonly rename?: Readonly<Record<string, string>> | undefined;
  /** Your own definitions, for the tables of these names. Each says exactly which columns are mirrored. */
  readonly tables?: readonly Table[] | undefined;
  /** The zone of `timestamp without time zone` in new tables. UTC unless set. */
  readonly timeZone?: string | undefined;
  /** A publication that somebody else maintains. Unset, the mirror makes its own. */
  readonly publication?: string | undefined;
  /** The status is `behind` past this lag. 300 unless set. */
  readonly maxLagSeconds?: number | undefined;
  /** The same for the WAL that the source keeps for the slot. 1,024 unless set. */
  readonly maxWalMegabytes?: number | undefined;
  /** Forgets the options of earlier calls, and so may bring columns that those excluded. */
  readonly reset?: boolean | undefined;
}
