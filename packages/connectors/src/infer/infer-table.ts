import { defineTable, RedError, type Source, type TableDefinition } from '@red/core';
import {
  type Advice,
  advise,
  callbackOption,
  checkInput,
  foldName,
  remedy,
  signalOption,
} from '@red/core/internal';
import { z } from 'zod';
import { type DescribedSource, type DescribedTable, describeTable } from '../catalogue/described-source.js';
import { usableColumnName, usableTableName, words } from '../catalogue/names.js';
import { proposeDefinition } from '../catalogue/propose-definition.js';
import { fitsLog, keyOfDeletions } from './log-key.js';
import { type ProfileOptions, profileSource, type SourceProfile } from './profile-source.js';

/** The options of `inferTable`. */
export interface InferOptions extends ProfileOptions {
  /** The table's name. Unset, it is derived from the name of the file or of the source's table. */
  readonly name?: string | undefined;
}

const optionsSchema = z.strictObject({
  name: z.string().min(1).optional(),
  key: z.array(z.string()).min(1).optional(),
  asText: z.boolean().optional(),
  maxRecords: z.int().min(1).optional(),
  signal: signalOption,
  onProgress: callbackOption,
});

const keyLikeName = /(?:^|[\W_])(?:id|key|code|no|nr|number|sku|uuid)$/i;
const maxKeyColumns = 3;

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
  const definition = described
    ? proposeDefinition(described, await keyOfDescribed(source, described, options), options.name)
    : await fromRecords(source, options);
  defineTable(definition);
  return definition;
}

/** The numbers of the key's columns. The rows are read only if neither the caller nor the catalogue names a key. */
async function keyOfDescribed(
  source: Source,
  { columns, primaryKey }: DescribedTable,
  options: InferOptions,
): Promise<readonly number[]> {
  if (!options.key && primaryKey.length > 0) return primaryKey;
  const numbers = new Map(columns.map(({ name, number }) => [name, number]));
  const names = options.key ?? findKey(await profileSource(source, options));
  return names.map((name) => numbers.get(name) ?? (numbers.get(headerName(numbers, name)) as number));
}

async function fromRecords(source: Source, options: InferOptions): Promise<TableDefinition> {
  // A repeatable source is a CSV file: its header has all the names, and no value is nested.
  const headerIsEnough = options.asText && options.key && Object(source).repeatable;
  const profile = await profileSource(source, headerIsEnough ? { ...options, maxRecords: 1 } : options);
  if (profile.columns.size === 0)
    throw cannotInfer('the source has no columns', 'Check that it is not empty');
  const key = options.key?.map((name) => headerName(profile.columns, name)) ?? findKey(profile);

  const names = new Map(
    [...profile.columns.keys()].map((name, index) => [name, usableColumnName(name, index + 1)]),
  );
  const columns = [...profile.columns].map(([from, { type: fitting, present }]) => {
    const type = options.asText && fitting !== 'json' ? 'text' : fitting;
    const name = names.get(from) as string;
    const optional = present < profile.records && !key.includes(from);
    const extras = { ...(name !== from && { from }), ...(optional && { optional }) };
    return [name, Object.keys(extras).length > 0 ? { type, ...extras } : type] as const;
  });
  return {
    name: options.name ?? tableName(source.fileName),
    key: key.map((name) => names.get(name) as string),
    ...(profile.isChangeLog && { businessTime: 'timestamp' }),
    columns: Object.fromEntries(columns),
  };
}

function headerName(columns: ReadonlyMap<string, unknown>, wanted: string): string {
  const name = [...columns.keys()].find((each) => foldName(each) === foldName(wanted));
  if (name === undefined)
    throw cannotInfer(`the source has no column "${wanted}"`, advise`Check ${remedy.option('key')}`);
  return name;
}

/**
 * The key that a change log shows, or a unique column with a name such as `id`. If there is none, the fewest leading
 * columns that are unique together.
 */
function findKey({ columns, sample, isChangeLog, namedKey }: SourceProfile): string[] {
  if (namedKey?.length && namedKey.every((name) => columns.has(name))) return [...namedKey];
  const ofDeletions = keyOfDeletions([...columns.keys()], sample);
  if (ofDeletions.length > 0) return ofDeletions;

  const textsOf = (name: string): string[] =>
    sample.map(({ fields }) => String(fields.get(name) ?? '').trim());
  const usable = [...columns]
    .filter(([name, { type }]) => type !== 'json' && type !== 'double' && !textsOf(name).includes(''))
    .map(([name]) => name);
  function isUnique(names: readonly string[]): boolean {
    if (isChangeLog) return fitsLog(names, sample);
    const texts = names.map(textsOf);
    return (
      new Set(sample.map((_, row) => JSON.stringify(texts.map((all) => all[row])))).size === sample.length
    );
  }
  const key = [
    ...usable.filter((name) => keyLikeName.test(name) || /[a-z]I[dD]$/.test(name)).map((name) => [name]),
    ...usable.slice(0, maxKeyColumns).map((_, index) => usable.slice(0, index + 1)),
  ].find(isUnique);
  if (!key)
    throw cannotInfer('no column is found that tells the records apart', advise`Set ${remedy.option('key')}`);
  return key;
}

/** `customers_2026-03-01.csv.gz` gives `customers`: the date and the endings differ between deliveries. */
function tableName(fileName: string = ''): string {
  return usableTableName(
    words(fileName.replace(/\.[a-z]+(?:\.gz)?$|\d[\dTZ_.:-]{4,}[\dZ]/gi, ' ')) || 'source',
  );
}

function cannotInfer(problem: string, advice: string | Advice): RedError {
  return new RedError('CANNOT_INFER', advise`No table can be proposed: ${problem}. ${advice}.`);
}
