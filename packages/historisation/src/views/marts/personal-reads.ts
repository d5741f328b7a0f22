import type { Table } from '@red/core';
import { isPersonal, mayRead } from '../../model/table/personal-columns.js';
import { lacksSubject, type PersonalRead, type StoredMart } from './stored-mart.js';

/** A column of a relation that a mart reads. `layer` is unset outside the warehouse's TSA, PSA, PSB and APB. */
export interface ColumnRead {
  readonly layer: 'tsa' | 'psa' | 'psb' | 'apb' | undefined;
  /** The table or the mart, or else the qualified name. */
  readonly source: string;
  readonly column: string | null;
}

/** These columns of staged and rejected records hold the values of all declared columns. */
const recordColumns = ['record', 'fields', 'mentions'];

/** The personal columns that a mart reads. An opaque mart counts as reading those of every table. */
export function personalReads(
  read: readonly ColumnRead[],
  isOpaque: boolean,
  tables: readonly Table[],
  marts: readonly StoredMart[],
): PersonalRead[] {
  const isRead = (layer: string, name: string, columns: readonly string[]): boolean =>
    read.some((each) => each.layer === layer && each.source === name && columns.includes(each.column ?? ''));

  const ofTables = tables.flatMap(({ name: source, columns, computed }) => {
    const stored = columns.filter(isPersonal).filter(({ name, exposeAs, hidden }) => {
      const derived = computed.filter((each) => mayRead(each, name)).map((each) => each.name);
      return (
        isOpaque ||
        isRead('psb', source, hidden ? derived : [exposeAs, ...derived]) ||
        ['psa', 'tsa'].some((layer) => isRead(layer, source, [name, ...recordColumns]))
      );
    });
    const others = computed.filter(
      ({ name, personal }) => personal && (isOpaque || isRead('psb', source, [name])),
    );
    return [...stored, ...others].map(({ name }) => ({ source, column: name }));
  });
  const ofMarts = marts.flatMap((mart) => {
    const source = mart.name;
    const names = mart.columns.map(({ name }) => name);
    if (lacksSubject(mart) && isRead('apb', source, names)) return mart.reads.personal ?? [];
    return mart.columns
      .filter(({ name, personal }) => personal && isRead('apb', source, [name]))
      .map(({ name }) => ({ source, column: name }));
  });
  return [...ofTables, ...ofMarts];
}
