import type { Database, ObjectSource, TextSource } from '@red/core';
import { foldName, type SharedConnections } from '@red/core/internal';
import type { Delivery } from '../../delivery/delivery.js';
import { flattened } from '../../delivery/flattened.js';
import { type ReceiveOptions, receiveDelivery, transformDelivery } from '../../delivery/receive-delivery.js';
import type { SpoolMemory } from '../../delivery/spool.js';
import { sizes } from '../../model/sizes.js';
import { columnsByName } from '../../model/table/column-names.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { controlFields, knownNames } from '../plan/match-header.js';
import { compareInDatabase } from './compare-in-database.js';
import type { ReceivedLoad } from './open-load.js';
import { openChangeLog, planTruncation } from './receive-change-log.js';
import { receiveChildren } from './receive-children.js';
import { type CursorStart, findCursorStart, resumeSource } from './resume-source.js';

/**
 * Receives the sources of one transaction. Sources on one server share a snapshot. `opened` gets each delivery to close.
 * A snapshot may hold the handle's only connection, so nothing else happens while one is open.
 * After the loads of `plans` come those that they have added: those of child tables, and the truncations in a change log.
 */
export async function receiveLoads(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
  opened: (delivery: Delivery) => void,
): Promise<ReceivedLoad[]> {
  const starts = new Map<LoadPlan, CursorStart>();
  for (const plan of plans)
    if ('cursorName' in plan.source) starts.set(plan, await findCursorStart(db, plan, plan.source, signal));

  const memory: SpoolMemory = { freeBytes: sizes.spoolMemoryBytes };
  const loads = new Map<LoadPlan, ReceivedLoad>();
  for (const plan of plans) {
    if (loads.has(plan)) continue;
    const key = snapshotKeyOf(plan);
    const group = key === undefined ? [plan] : plans.filter((other) => snapshotKeyOf(other) === key);
    const shared: SharedConnections | undefined = group.length > 1 ? new Map() : undefined;
    const received: ReceivedLoad[] = [];
    try {
      for (const member of group) {
        const load = await receiveLoad(
          db,
          member,
          starts.get(member),
          shared,
          receiveOptionsOf(member, signal, memory),
        );
        opened(load.delivery);
        received.push(load);
      }
    } finally {
      await Promise.allSettled(Array.from(shared?.values() ?? [], (connection) => connection.end()));
    }
    for (const load of received) {
      const delivery = await transformDelivery(load.delivery, receiveOptionsOf(load.plan, signal, memory));
      if (delivery !== load.delivery) opened(delivery);
      loads.set(load.plan, { ...load, delivery: flattenedFor(load.plan, delivery) });
    }
  }
  const given = plans.map((plan) => loads.get(plan) as ReceivedLoad);
  const children: ReceivedLoad[] = [];
  for (const [index, parent] of given.entries()) {
    const optionsOf = (plan: LoadPlan): ReceiveOptions => receiveOptionsOf(plan, signal, memory);
    for (const load of await receiveChildren(db, parent, index, optionsOf, opened))
      children.push({ ...load, delivery: flattenedFor(load.plan, load.delivery) });
  }
  const added = given.flatMap(({ plan, notes }) =>
    Array.from(notes?.truncations ?? [], (time) => planTruncation(plan, time)),
  );
  return [...given, ...children, ...(added.length > 0 ? await receiveLoads(db, added, signal, opened) : [])];
}

function flattenedFor(plan: LoadPlan, delivery: Delivery): Delivery {
  const { table, domain, children, partial } = plan;
  return flattened(delivery, {
    table,
    domain,
    controlFields: controlFields(plan).filter((name) => name !== undefined),
    lists: children.map(({ list }) => list),
    isPartial: partial === true,
    isKnownName: knownNames(table, { ...plan, ignoredNames: [] }),
  });
}

function snapshotKeyOf({ source }: LoadPlan): unknown {
  return 'snapshotKey' in source ? source.snapshotKey?.() : undefined;
}

async function receiveLoad(
  db: Database,
  plan: LoadPlan,
  start: CursorStart | undefined,
  shared: SharedConnections | undefined,
  options: ReceiveOptions,
): Promise<ReceivedLoad> {
  const [{ source }, { signal }] = [plan, options];
  const receive = (records: ObjectSource | TextSource): Promise<Delivery> =>
    receiveDelivery(records, options);
  const joined = (objects: ObjectSource): ObjectSource =>
    (shared && objects.inSnapshot?.(shared, signal)) || objects;

  if ('cursorName' in source) {
    const read = await resumeSource(plan, source, start as CursorStart, signal, async (given) => {
      const objects = joined(given);
      return { delivery: await receive(objects), fields: objects.header?.() ?? [] };
    });
    return { plan, ...read };
  }
  if (plan.changeLog && 'repeatable' in source && !source.repeatable) {
    const { load, notes } = await openChangeLog(db, plan, signal);
    return {
      plan,
      notes,
      delivery: await receiveDelivery(source, { ...options, load }),
    };
  }
  if (shared) return { plan, delivery: await receive(joined(source as ObjectSource)) };
  return {
    plan,
    ...((await compareInDatabase(db, plan, signal, receive)) ?? { delivery: await receive(source) }),
  };
}

function receiveOptionsOf(
  plan: LoadPlan,
  signal: AbortSignal | undefined,
  memory: SpoolMemory,
): ReceiveOptions {
  const { table, transform, onProgress } = plan;
  const byName = columnsByName(table, plan);
  const marked = new Set(table.columns.filter(({ format }) => format?.decimalMark).map(({ name }) => name));
  return {
    signal,
    memory,
    transform,
    tableName: table.name,
    hasChildren: plan.children.length > 0,
    transformedLines: plan.transformedLines,
    isKnownName: knownNames(table, plan),
    isPartial: plan.partial === true,
    hasDecimalMark: (name) => marked.has(byName.get(foldName(name)) as string),
    readsNumbers:
      plan.sequenceColumn !== undefined ||
      table.columns.some(({ type }) => ['integer', 'bigint', 'numeric', 'double'].includes(type)),
    onRecords: (records, bytes) =>
      onProgress?.({ table: table.name, phase: 'receiving', records, bytes, totalBytes: undefined }),
  };
}
