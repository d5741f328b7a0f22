import { type KeyOf, RedError, type Table } from '@red/core';
import { checkInput, encodeField } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';
import { RowLayout, RowShape } from '@red/historisation/internal';
import { z } from 'zod';
import { isHistorised, type SubjectTable } from './subject-table.js';

/** A subject's key. Values may be given as text. Other properties are ignored, so a whole row can be passed. */
export type SubjectKey<T extends SubjectTable> = T extends Table
  ? { readonly [Name in keyof KeyOf<T>]: KeyOf<T>[Name] | string | number | bigint | Date }
  : Readonly<Record<string, unknown>>;
/** The key of one subject, or a list of keys. */
export type SubjectKeys<T extends SubjectTable> = SubjectKey<T> | readonly SubjectKey<T>[];

const maxSubjects = 100_000;
const keysSchema = z.array(z.record(z.string(), z.unknown()));

/** Checks the keys that a caller gave, and gives them encoded and without repeats. */
export function encodeSubjects(table: SubjectTable, stored: StoredTable, given: unknown): string[] {
  const keys = checkInput(keysSchema, [given].flat(), 'The keys of the subjects');
  if (keys.length > maxSubjects)
    throw new RedError(
      'LIMIT_EXCEEDED',
      `One call takes up to ${maxSubjects} subjects. Nothing was changed.`,
    );
  const [shape, layout] = [new RowShape(isHistorised(table) ? table : stored, stored), new RowLayout(stored)];
  const encoded = keys.map((key) => {
    const fields: string[] = [];
    for (const name of shape.keyNames) {
      const [position, value] = [shape.positionOf(name), shape.stored(name, key[name])];
      if (!value?.trim() && !stored.columns[position]?.nullable)
        throw new RedError('INVALID_VALUE', `The value for column "${name}" is empty. Nothing was changed.`);
      fields[position] = encodeField(value);
    }
    return layout.keyOf(fields);
  });
  return [...new Set(encoded)];
}
