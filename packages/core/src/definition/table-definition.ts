import type { ColumnFormat } from '../values/value-format.js';
import type { CheckDefinition } from './check-definition.js';
import type {
  ColumnDefinition,
  ColumnDefinitions,
  ComputedDefinition,
  ComputedDefinitions,
} from './column-definition.js';
import type { InferRow } from './inferred-types.js';
import type { EachWithKnownSettings, KnownName } from './known-names.js';

export interface ValidityDefinition {
  /** The source's fields with the start and the end of each row. An empty end is open. */
  readonly from: string;
  readonly to: string;
  /** Whether the end is the last valid day, or the first that is not. */
  readonly end: 'inclusive' | 'exclusive';
  /** How sources write the start and the end. */
  readonly format?: ColumnFormat | undefined;
}

interface DomainDefinition<Name extends string = string> {
  /** The columns that this feed delivers: `true`, or the column's name in this feed. The key is always included. */
  readonly columns?: { readonly [Column in Name]?: true | string | readonly string[] };
}

type IndexOrder<Name> = Name | { readonly column: Name; readonly descending?: boolean };

/** An index for the reads that give one value for each `where` column and have this `orderBy`, or for a text search. */
export type IndexDefinition<Name extends string = string> =
  | {
      readonly where?: readonly Name[];
      readonly orderBy?: IndexOrder<Name> | readonly IndexOrder<Name>[];
      readonly search?: never;
    }
  | { readonly search: readonly Name[]; readonly where?: never; readonly orderBy?: never };

/** What `rowsBy` may name: a column, or a path through a reference. */
type RowsByPath<Columns, ReferenceName extends string> =
  | (keyof Columns & string)
  | `${ReferenceName | ColumnsWith<Columns, { readonly references: string }>}.${string}`;

type ColumnsWith<Columns, Setting> = {
  [Name in keyof Columns & string]: Columns[Name] extends Setting ? Name : never;
}[keyof Columns & string];

/** What `defineTable` takes. */
export interface TableDefinition<
  Columns extends ColumnDefinitions = ColumnDefinitions,
  Key extends keyof Columns & string = keyof Columns & string,
  Domain extends string = string,
  Name extends string = string,
  RowsBy extends string = string,
  Computed extends ComputedDefinitions = ComputedDefinitions,
  ReferenceName extends string = string,
  Referring extends keyof Columns & string = keyof Columns & string,
  BusinessTime extends 'date' | 'timestamp' = 'date' | 'timestamp',
> {
  readonly name: Name;
  /** What the table holds. It becomes the comment of every view, where BI tools show it. */
  readonly description?: string;
  readonly key: readonly Key[];
  readonly columns: Columns & NoInfer<EachWithKnownSettings<Columns, ColumnDefinition>>;
  /** The columns on which grants may filter. */
  readonly rowsBy?: readonly KnownName<RowsBy, NoInfer<RowsByPath<Columns, ReferenceName>>>[];
  /** Readers may learn which keys exist, also in rows that they cannot see. Their plain `WHERE` then uses the key's index. */
  readonly keyIsPublic?: boolean;
  /** The source takes `ann` and `Ann` as one key. An export, a restriction or an erasure then covers each spelling. */
  readonly keyIgnoresCase?: boolean;
  /** `'date'` unless set. */
  readonly businessTime?: BusinessTime;
  /** Decides what "today" is, and reads times that have no offset. `'UTC'` unless set. */
  readonly timeZone?: string;
  /** Rows are valid only on their business date, and not until the next delivery. */
  readonly events?: boolean;
  /** Each row has its own period of validity. */
  readonly validity?: ValidityDefinition;
  /** Independent feeds into this table. */
  readonly domains?: Readonly<Record<Domain, DomainDefinition<NoInfer<keyof Columns & string>>>>;
  /** References of several columns, by a name of your choice. The columns are in the order of the parent's key. */
  readonly references?: Readonly<
    Record<ReferenceName, { readonly table: string; readonly columns: readonly Referring[] } | false>
  >;
  /** Columns that exist in the PSB views only. */
  readonly computed?: Computed & NoInfer<EachWithKnownSettings<Computed, ComputedDefinition>>;
  /** Indexes for lists. They change no result. */
  readonly indexes?: readonly IndexDefinition<NoInfer<keyof Columns & string>>[];
  /** Rules and assertions that loads must pass, by a name of your choice. A stored one stays until `false` is applied. */
  readonly checks?: NoInfer<
    Readonly<Record<string, CheckDefinition<InferRow<Columns, Key>, keyof Columns & string> | false>>
  >;
  /** The data set to which the table belongs. */
  readonly dataset?: string;
  /** When its deliveries are held. A load whose definition lacks this goes by the stored setting. */
  readonly hold?: HoldSettings;
  /** How long delivered records stay in TSA. 10 unless set. */
  readonly stagingDays?: number;
  /** With `'all'`, records recognised as unchanged are staged too. */
  readonly stage?: 'changes' | 'all';
  /** Spreads its history over the workers of a Citus cluster. This cannot be undone. Memory and embedded ignore it. */
  readonly distributed?: boolean;
  /** Raise it to return on purpose to a definition that the warehouse has seen before. */
  readonly revision?: number;
}

/** A table's own thresholds for holding a delivery. A share is a number from 0 to 1, and applies at any size. */
export interface HoldSettings {
  /** The largest share of its keys that a full delivery may end. Unset, 0.2, or 0.5 of fewer than 100 keys. */
  readonly maxEnded?: number | undefined;
  /** The largest share of a delivery's records that may be rejected. Unset, 0.05, or 0.5 of fewer than 100 records. */
  readonly maxRejected?: number | undefined;
  /** A full delivery may be empty, and then ends all keys. */
  readonly allowEmpty?: boolean | undefined;
  /** Also holds a full delivery that ends far more keys than is usual for the table. On, unless `maxEnded` is set. */
  readonly learn?: boolean | undefined;
}
