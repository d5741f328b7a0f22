import type { Column, Table } from '@red/core';
import type { Translator } from '@red/registry';
import type { Translate } from '../delivery/column-reader.js';
import { parentKeyReader, type RowLayout } from '../model/table/row-layout.js';
import type { IncomingStatement } from '../model/timeline/key-history.js';
import { absence } from '../model/timeline/key-history.js';
import type { EditPlan, EditRequest } from './edit-request.js';
import type { EditedRow } from './read-values.js';
import { readValues } from './read-values.js';

/** The encoded keys that an edit names. */
export interface NamedKeys {
  readonly own: string;
  readonly parents: readonly { readonly table: string; readonly key: string }[];
}

type Translators = ReadonlyMap<string, Translator>;

/** An edit often starts from a row that was read, so a canonical code stands for itself. */
export function translateWith(translators: Translators | undefined): Translate {
  return ({ codes = '' }, value) => {
    const category = translators?.get(codes);
    return category?.isCode(value) ? value : category?.translate(value);
  };
}

function holdsKey({ key, references }: Table, { name }: Column): boolean {
  return key.includes(name) || references.some(({ columns }) => columns.includes(name));
}

export function needsCodesForKeys(table: Table): boolean {
  return table.columns.some((column) => column.codes && holdsKey(table, column));
}

/** A bad value counts as NULL here. */
export function keysOf(
  layout: RowLayout,
  request: EditRequest,
  translators: Translators | undefined,
): NamedKeys {
  const { table } = layout;
  const { fields } = readValues(layout, request, translateWith(translators), (column) =>
    holdsKey(table, column),
  );
  const parents = table.references.flatMap((reference) => {
    const key =
      request.kind === 'remove' && !request.isCorrection
        ? undefined
        : parentKeyReader(layout, reference)(fields);
    return key === undefined ? [] : { table: reference.table, key };
  });
  return { own: layout.keyOf(fields), parents };
}

export function statementOfEdit(
  layout: RowLayout,
  request: EditRequest,
  plan: EditPlan,
  { fields, named }: EditedRow,
): IncomingStatement {
  const { kind } = request;
  const absent = absence(plan, plan.rankDate);
  if (kind === 'remove') return absent;
  return {
    ...absent,
    kind: 'row',
    row: fields.join('\t'),
    columns: kind === 'update' ? named.map(({ id }) => id) : layout.columnsOfWholeRow(request),
  };
}
