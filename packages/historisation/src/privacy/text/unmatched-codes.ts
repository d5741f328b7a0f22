import type { Column, Transaction } from '@red/core';
import { isStorable } from '@red/core/internal';
import { forgetUnmatched } from '@red/registry/internal';
import { isFields } from '../../model/records/field-path.js';
import { splitOrigin } from '../../model/records/record-origin.js';
import type { RejectRecord } from '../../model/records/records.js';

/** Its single values, also those within objects and lists. */
export function valuesOfReject({ fields }: RejectRecord): unknown[] {
  const leaves = (value: unknown): unknown[] =>
    isFields(value) || Array.isArray(value) ? Object.values(value).flatMap(leaves) : [value];
  return leaves(splitOrigin(fields).fields);
}

/** Removes the values of deleted rejects from the lists of unmatched codes, where they may have been noted too. */
export async function forgetUnmatchedCodes(
  tx: Transaction,
  columns: readonly Column[],
  values: readonly unknown[],
): Promise<void> {
  const storable = [...new Set(values.map(String))].filter(isStorable);
  for (const category of new Set(columns.flatMap(({ codes }) => codes ?? [])))
    await forgetUnmatched(tx, category, storable);
}
