import { defineTable, type Source, type TableDefinition } from '@red/core';
import { callbackOption, checkInput, foldName, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { type DescribedSource, type DescribedTable, describeTable } from '../catalogue/described-source.js';
import { proposeDefinition } from '../catalogue/propose-definition.js';
import { chooseKey, noSuchColumn } from './choose-key.js';
import type { InferenceNote } from './inference-note.js';
import { type ProfileOptions, profileSources } from './profile-source.js';
import { proposeTable } from './propose-table.js';

/** The options of `inferTable`. */
export interface InferOptions extends ProfileOptions {
  /** The table's name. Unset, it is derived from the name of the file or of the source's table. */
  readonly name?: string | undefined;
  /** Is called for each thing in the proposal that a person should check, such as a column that stays text. */
  readonly onNote?: ((note: InferenceNote) => void) | undefined;
}

const optionsSchema = z.strictObject({
  name: z.string().min(1).optional(),
  key: z.array(z.string()).min(1).optional(),
  asText: z.boolean().optional(),
  maxRecords: z.int().min(1).optional(),
  signal: signalOption,
  onProgress: callbackOption,
  onNote: callbackOption,
});

/**
 * Proposes a definition, as plain data, for a person to check and keep. It touches no warehouse.
 *
 * @example console.log(await inferTable(csv('customers.csv')));
 */
export async function inferTable(source: Source, options: InferOptions = {}): Promise<TableDefinition> {
  checkInput(optionsSchema, options, 'The options of inferTable()');
  const described = options.asText
    ? undefined
    : await (source as DescribedSource)?.[describeTable]?.(options.signal);
  const { definition, notes = [] } = described
    ? {
        definition: proposeDefinition(
          described,
          await keyOfDescribed(source, described, options),
          options.name,
        ),
      }
    : await proposeTable([source], options);
  defineTable(definition);
  for (const note of notes) options.onNote?.(note);
  return definition;
}

/** The numbers of the key's columns. The rows are read only if neither the caller nor the catalogue names a key. */
async function keyOfDescribed(
  source: Source,
  { columns, primaryKey }: DescribedTable,
  options: InferOptions,
): Promise<readonly number[]> {
  if (!options.key && primaryKey.length > 0) return primaryKey;
  const names =
    options.key ??
    chooseKey(await profileSources([source], options.name ?? '', options), undefined).map(({ name }) => name);
  return names.map((wanted) => {
    const column =
      columns.find(({ name }) => name === wanted) ??
      columns.find(({ name }) => foldName(name) === foldName(wanted));
    if (!column) throw noSuchColumn(wanted);
    return column.number;
  });
}
