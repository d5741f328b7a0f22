import { RedError, type Reference, type Transaction } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { findDuplicates, readVersions, type WrittenKeys } from '../history/find-duplicates.js';
import { inBatches } from '../model/batches.js';
import type { RowCheck } from '../model/checks/check-failure.js';
import { type Gain, gainsOf, type ValueOfRow } from '../model/checks/gains.js';
import { valuesIn } from '../model/checks/values-in.js';
import { isTrackedName } from '../model/privacy/tracked-parents.js';
import { sizes } from '../model/sizes.js';
import { findParents } from '../read/find-parents.js';
import { storageOf } from '../store/storage-of.js';
import type { RowRules } from './row-rules.js';

/** A load or an edit that has written its versions, and has not committed yet. */
export interface WrittenRun extends WrittenKeys {
  readonly tx: Transaction;
  /** Set if rules are to run on the rows that it made. */
  readonly rules: RowRules | undefined;
}

/** What the run has brought into the table that fails the check. Each key's gains are in order of time. */
export function findOffenders(written: WrittenRun, check: RowCheck): Promise<Gain[]> {
  if (written.suspects.length === 0) return Promise.resolve([]);
  if (check.kind === 'unique') return findDuplicates(written, check.columns);
  return check.kind === 'references' ? orphans(written, check) : ruleBreakers(written, check);
}

async function* readGains(
  written: WrittenRun,
  keys: readonly number[],
  valueOfRow: ValueOfRow,
): AsyncGenerator<Gain[]> {
  for await (const batch of readVersions(written, keys))
    yield batch.flatMap(([bsk, versions]) => gainsOf(bsk, versions, written.run.id, valueOfRow));
}

/** The links give the few keys whose parent may be missing. `findParents` decides, as for `missingReferences`. */
async function orphans(
  written: WrittenRun,
  check: Extract<RowCheck, { kind: 'references' }>,
): Promise<Gain[]> {
  const { tx, layout, stores, suspects, signal } = written;
  const reference = layout.table.references.find(({ name }) => name === check.reference) as Reference;
  const storage = storageOf(tx);
  const definition = await storage.catalog.definition(reference.table);
  if (!definition && isTrackedName(reference.table)) {
    throw new RedError(
      'INVALID_DEFINITION',
      `The check "${check.name}" of table "${layout.table.name}" is on a reference to a tracked table, which RED does not look into. History is unchanged. Check it with sql.`,
    );
  }
  const parent = definition && storage.table(definition);

  const unlinked = new Set<number>();
  const existing = new Set<number>();
  for (const keys of inBatches(suspects, sizes.maxKeysToProbe)) {
    throwIfCancelled(signal);
    const links = (await stores.links.of(keys)).filter((link) => link.reference === reference.name);
    const unknown = [...new Set(links.map(({ parentBsk }) => parentBsk))].filter((bsk) => !existing.has(bsk));
    if (parent && unknown.length > 0)
      for (const { bsk } of await parent.history.selectKeys({ keys: unknown })) existing.add(bsk);
    for (const { bsk, parentBsk } of links) if (!existing.has(parentBsk)) unlinked.add(bsk);
  }

  const found: Gain[] = [];
  const valueOfRow = valuesIn(layout, layout.positionsOf(reference.columns));
  for await (const gains of readGains(written, [...unlinked], valueOfRow)) {
    const parents = await findParents(
      written,
      reference,
      gains.map(({ row }) => row),
      parent,
      {},
    );
    for (const [index, gain] of gains.entries()) if (parents[index]?.length === 0) found.push(gain);
  }
  return found;
}

async function ruleBreakers(written: WrittenRun, { name }: RowCheck): Promise<Gain[]> {
  const { rules, suspects } = written;
  if (!rules) return [];
  const found: Gain[] = [];
  for await (const gains of readGains(written, suspects, (row) => row))
    for (const gain of gains) if (rules(gain.row).some((check) => check.name === name)) found.push(gain);
  return found;
}
