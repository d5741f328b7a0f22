import { type KeyOf, RedError, type Table, type Transaction } from '@red/core';
import { checkInput, encodeField } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';
import {
  Entities,
  keyDomainOf,
  RowLayout,
  RowShape,
  storageOf,
  tableAndDescendants,
  tableNotFound,
} from '@red/historisation/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { z } from 'zod';

/** Values may be given as text. Other properties are ignored, so a whole row will do. */
export type SubjectKey<T extends Table> = {
  readonly [Name in keyof KeyOf<T>]: KeyOf<T>[Name] | string | number | bigint | Date;
};
export type SubjectKeys<T extends Table> = SubjectKey<T> | readonly SubjectKey<T>[];

const maxSubjects = 100_000;

/** The subjects' keys, encoded, each once. */
export function encodeSubjects(table: Table, stored: StoredTable, given: unknown): string[] {
  const keys = checkInput(
    z.array(z.record(z.string(), z.unknown())),
    [given].flat(),
    'The keys of the subjects',
  );
  if (keys.length > maxSubjects)
    throw new RedError(
      'LIMIT_EXCEEDED',
      `One call takes up to ${maxSubjects} subjects. Nothing was changed.`,
    );
  const [shape, layout] = [new RowShape(table, stored), new RowLayout(stored)];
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

/** Fused keys are one person. */
export async function withFused(
  tx: Transaction,
  table: StoredTable,
  keys: readonly number[],
): Promise<number[]> {
  const entities = new Entities(await storageOf(tx).table(table).fusions.list());
  return [...new Set(keys.flatMap((bsk) => entities.membersOf(bsk)))];
}

/** The table, then those that refer to it, directly or not. */
export async function storedReach(tx: Transaction, name: string): Promise<[StoredTable, ...StoredTable[]]> {
  const [root, ...children] = tableAndDescendants(name, await storageOf(tx).catalog.definitions());
  if (!root) throw tableNotFound(name);
  return [root, ...children];
}

/** The numbers of those subjects that the warehouse knows, and of the keys fused with them. */
export async function knownSubjects(
  tx: Transaction,
  stored: StoredTable,
  keys: readonly string[],
): Promise<number[]> {
  const found = await lookupEncodedKeys(tx, keyDomainOf(stored.name), keys);
  return withFused(
    tx,
    stored,
    found.filter((bsk) => bsk !== undefined),
  );
}
