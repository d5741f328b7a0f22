import { type Column, identifier, type Table } from '@red/core';
import { codecs } from '@red/core/internal';
import type { ViewColumn } from '../ddl/view.js';

/** RED's own columns of the relation known as `alias`, with their types. */
export function technicalColumns(table: Table, alias: string, names: string): ViewColumn[] {
  const typeOf = (name: string): string => {
    if (name.endsWith('bsk')) return 'bigint';
    if (name.startsWith('bdate')) return codecs[table.businessTime].sqlType;
    if (name.startsWith('tdate')) return 'timestamptz';
    return /_(?:run|line)$/.test(name) ? 'integer' : 'text';
  };
  return names
    .split(' ')
    .map((name) => ({ name, sqlType: typeOf(name), expression: identifier(alias, name) }));
}

export function declaredColumns(
  columns: readonly Pick<Column, 'name' | 'type' | 'description'>[],
  alias: string,
): ViewColumn[] {
  return columns.map(({ name, type, description }) => ({
    name,
    description,
    sqlType: codecs[type].sqlType,
    expression: identifier(alias, name),
  }));
}
