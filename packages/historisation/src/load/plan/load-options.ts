import type { Table } from '@red/core';
import { callbackOption, signalOption } from '@red/core/internal';
import type { RunLabels } from '@red/registry';
import { runLabelsShape } from '@red/registry/internal';
import { z } from 'zod';
import type { Transform } from '../../delivery/transformed.js';
import { momentOption } from '../../model/option-schemas.js';

/** What `onProgress` of a load is given. */
export interface LoadProgress {
  readonly table: string;
  /** `receiving` is for sources other than files, which are read to their end first. */
  readonly phase: 'receiving' | 'loading' | 'committing';
  readonly records: number;
  readonly bytes: number;
  readonly totalBytes: number | undefined;
}

/** A table that a list in each record of a load feeds. It needs a reference to the load's table. */
export interface ChildLoad {
  readonly table: Table;
  /** The field that has the list, or a path to it. */
  readonly from: string;
  /** The column that gets each item's position in the list, from 0. */
  readonly position?: string | undefined;
  /** A record may lack the list, and then has no items. Otherwise such a record is rejected. */
  readonly optional?: boolean | undefined;
  /** The name of the reference that gets the parent's key. Needed only if the table has several to that parent. */
  readonly reference?: string | undefined;
}

type Marker = string | number | boolean;

/** The options of `historise`. */
export interface LoadOptions extends RunLabels {
  /** A full delivery ends the keys that it lacks; a delta speaks only of its own. `'full'` unless the source is incremental. */
  readonly mode?: 'full' | 'delta' | undefined;
  /** Each record states only the fields that it has, and leaves the other columns as they are. The load is a delta. */
  readonly partial?: boolean | undefined;
  /** Reads all of an incremental source, loads what its cursor has missed, and ends the keys that it no longer has. */
  readonly compareAll?: boolean | undefined;
  /** Keeps `compareAll` from ending keys. Set by default for events, and for a change feed that has `deleted`. */
  readonly keepMissing?: boolean | undefined;
  /** Today, or now, in the table's time zone unless set. */
  readonly businessDate?: string | Date | undefined;
  /** Stands in for today where no `businessDate` is given, as by a business calendar. */
  readonly today?: string | Date | undefined;
  /** One of the table's business domains. */
  readonly domain?: string | undefined;
  /** The field that gives each record of a delta its own business date. */
  readonly dateColumn?: string | undefined;
  /** The field, a number or a timestamp, that orders a key's records within a date. */
  readonly sequenceColumn?: string | undefined;
  /** The field and the value that mark a record as a deletion. Such a record needs only its key. */
  readonly deleted?: { readonly column: string; readonly value: Marker | readonly Marker[] } | undefined;
  readonly unknownColumns?: 'refuse' | 'ignore' | 'add' | undefined;
  /** Changes, drops or splits each record before it is loaded. */
  readonly transform?: Transform | undefined;
  /** Further tables that lists in the records feed, in the same transaction. */
  readonly children?: readonly ChildLoad[] | undefined;
  /** The delivery is held if its source has another number of records, before any transform. */
  readonly expectedRows?: number | undefined;
  /** Loads a delivery that would be held, and logs why it would have been. */
  readonly force?: boolean | undefined;
  /** The id of a held run. Loads its delivery with that run's date, place and options, unless the source has changed. */
  readonly release?: number | undefined;
  /** Lets `release` load a source that is no file as it is now, unless it ends or rejects over a tenth more. */
  readonly allowChanges?: boolean | undefined;
  /** What to do with a file that is loaded already. */
  readonly ifLoaded?: 'fail' | 'skip' | 'reverse' | undefined;
  /** Lets `ifLoaded: 'reverse'` reverse the earlier run's dependants too. */
  readonly cascade?: boolean | undefined;
  /** An earlier run of this delivery, whose place within its date it keeps. A file of the same name and date needs none. */
  readonly retryOf?: number | undefined;
  /** Overrides the table's setting. */
  readonly stage?: 'changes' | 'all' | undefined;
  /** With `false`, every record is compared by value. The result is the same. */
  readonly fingerprints?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: LoadProgress) => void) | undefined;
}

const field = z.string().min(1);

export const loadOptionsSchema = z.strictObject({
  ...runLabelsShape,
  mode: z.enum(['full', 'delta']).optional(),
  partial: z.boolean().optional(),
  compareAll: z.boolean().default(false),
  keepMissing: z.boolean().optional(),
  businessDate: momentOption.optional(),
  today: momentOption.optional(),
  domain: field.optional(),
  dateColumn: field.optional(),
  sequenceColumn: field.optional(),
  deleted: z
    .strictObject({
      column: field,
      value: z.preprocess(
        (given) => [given].flat(),
        z.array(z.union([field, z.number(), z.boolean()])).min(1),
      ),
    })
    .optional(),
  unknownColumns: z.enum(['refuse', 'ignore', 'add']).default('refuse'),
  transform: callbackOption,
  children: z
    .array(
      z.strictObject({
        table: z.custom<Table>(
          (given) => Array.isArray((given as Table)?.columns),
          'pass it as defineTable() returns it',
        ),
        from: field,
        position: field.optional(),
        optional: z.boolean().optional(),
        reference: field.optional(),
      }),
    )
    .optional(),
  expectedRows: z.int().min(0).optional(),
  force: z.boolean().default(false),
  ifLoaded: z.enum(['fail', 'skip', 'reverse']).default('fail'),
  cascade: z.boolean().default(false),
  retryOf: z.int32().positive().optional(),
  stage: z.enum(['changes', 'all']).optional(),
  fingerprints: z.boolean().default(true),
  signal: signalOption,
  onProgress: callbackOption,
});
