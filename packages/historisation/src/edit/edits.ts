import type { Database, InputOf, KeyOf, Table } from '@red/core';
import { checkInput, signalOption, timestampToIso } from '@red/core/internal';
import { runLabelsShape } from '@red/registry/internal';
import { z } from 'zod';
import { momentOption, noteOption, valuesOption } from '../model/option-schemas.js';
import { checkTable } from '../model/table/check-table.js';
import { domainOf } from '../model/table/domain-of.js';
import type { EditRequest } from './edit-request.js';
import { runEdit } from './run-edit.js';

/** The options of `put` and `remove`. */
export interface EditOptions {
  /** The first day, or moment, that the edit holds for. Today, or now, unless set. */
  readonly from?: string | Date | undefined;
  /** The end, exclusive. Unless set, the edit has none; in a table of events it then holds for `from` only. */
  readonly to?: string | Date | undefined;
  /** A `knownAt`. The edit fails with `EDIT_CONFLICT` if a run has changed the key since, on any date. */
  readonly ifUnchangedSince?: string | Date | undefined;
  readonly user?: string | undefined;
  readonly reason?: string | undefined;
  readonly domain?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The options of `update`. */
export interface UpdateOptions<T extends Table = Table> extends EditOptions {
  /** The new values. A column that is left out, or is `undefined`, stays as it is. */
  readonly set: {
    readonly [Name in keyof InputOf<T> as string extends Name ? Name : Exclude<Name, keyof KeyOf<T>>]?:
      | InputOf<T>[Name]
      | undefined;
  };
}

/** The key of the row that `update` or `remove` changes. */
export type EditKey<T extends Table> = Pick<InputOf<T>, keyof KeyOf<T> & keyof InputOf<T>>;

/** The run that an edit has made. */
export interface EditResult {
  /** `reverse` takes this id. */
  readonly id: number;
  readonly group: number;
  /** The run's technical time, for reads and for the next edit's `ifUnchangedSince`. */
  readonly knownAt: string;
  /** False if history showed these values already. */
  readonly changed: boolean;
}

const optionsSchema = z.strictObject({
  from: momentOption.optional(),
  to: momentOption.optional(),
  ifUnchangedSince: momentOption.optional(),
  user: runLabelsShape.user,
  reason: noteOption.optional(),
  domain: z.string().optional(),
  signal: signalOption,
});

const updateSchema = optionsSchema.extend({
  set: valuesOption.refine(
    (set) => Object.values(set).some((value) => value !== undefined),
    'expected at least one column',
  ),
});

async function edit(
  db: Database,
  kind: EditRequest['kind'],
  table: Table,
  given: unknown,
  options: unknown,
): Promise<EditResult> {
  checkTable(table);
  const values = checkInput(valuesOption, given, kind === 'put' ? 'The row' : 'The key');
  const checked = checkInput(
    kind === 'update' ? updateSchema : optionsSchema,
    options,
    `The options of ${kind}()`,
  );
  const { id, group, stamp, counts } = await runEdit(db, {
    ...checked,
    kind,
    table,
    values,
    domain: domainOf(table, checked.domain),
  });
  return { id, group, knownAt: timestampToIso(stamp), changed: counts.unchanged === 0 };
}

/**
 * States a key's whole row for a period, through all later versions in it. It creates the table on first use.
 *
 * @example await put(db, employee, { id: 'E1', title: 'Clerk', salary: '100' }, { from: '2026-01-01' });
 */
export function put<T extends Table>(
  db: Database,
  table: T,
  row: InputOf<T>,
  options: EditOptions = {},
): Promise<EditResult> {
  return edit(db, 'put', table, row, options);
}

/**
 * Changes the columns in `set` in every version of a key within a period. Its other columns keep their history.
 *
 * @example await update(db, employee, { id: 'E1' }, { set: { salary: '120' }, from: '2026-03-01' });
 */
export function update<T extends Table>(
  db: Database,
  table: T,
  key: EditKey<T>,
  options: UpdateOptions<T>,
): Promise<EditResult> {
  return edit(db, 'update', table, key, options);
}

/**
 * States that a key has no row in a period. What was known about it before stays readable.
 *
 * @example await remove(db, employee, { id: 'E1' }, { from: '2026-07-01' });
 */
export function remove<T extends Table>(
  db: Database,
  table: T,
  key: EditKey<T>,
  options: EditOptions = {},
): Promise<EditResult> {
  return edit(db, 'remove', table, key, options);
}
