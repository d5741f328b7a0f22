import type { Table } from '@red/core';
import type { ChildLoad } from '@red/historisation';
import type { Assignment } from '../../flag-values.js';
import { findColumn, tableNotFound } from '../../session/find-table.js';

/** Reads each `--child list=table` or `--child list=table:column`, whose column gets an item's position. */
export function childLoads(given: readonly Assignment[] = [], tables: readonly Table[]): ChildLoad[] {
  return given.map(([from, target]) => {
    const named = (name: string | undefined): Table | undefined =>
      tables.find((table) => table.name === name);
    const [, name, position] = (named(target) ? undefined : /^(.+):([^:]+)$/.exec(target)) ?? [
      target,
      target,
    ];
    const table = named(name);
    if (table) return { table, from, position: position && findColumn(table, position) };
    throw tableNotFound(
      name as string,
      tables,
      ' Define a child table in red.config.ts, with a reference to its parent.',
    );
  });
}
