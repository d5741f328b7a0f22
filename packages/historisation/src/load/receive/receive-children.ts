import { type Database, RedError, type Transaction, transact } from '@red/core';
import { foldName } from '@red/core/internal';
import { ChildRecords, inheritedFields } from '../../delivery/child-records.js';
import type { Delivery } from '../../delivery/delivery.js';
import { type ReceiveOptions, receiveDelivery, spooled } from '../../delivery/receive-delivery.js';
import { isDeleteMarker } from '../../model/records/delete-marker.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { domainOf } from '../../model/table/domain-of.js';
import { describeFields, fieldFormats } from '../../model/table/field-formats.js';
import { storageOf } from '../../store/storage-of.js';
import type { PlannedChild } from '../plan/child-plans.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { ReceivedLoad } from './open-load.js';

const { date: dateField, sequence: sequenceField } = inheritedFields;

/**
 * Makes the loads of the child tables from their parent's delivery, so the source is read once. `index` is the parent's
 * place among the loads, and `opened` gets each delivery to close.
 */
export async function receiveChildren(
  db: Database,
  parent: ReceivedLoad,
  index: number,
  optionsOf: (plan: LoadPlan) => ReceiveOptions,
  opened: (delivery: Delivery) => void,
): Promise<ReceivedLoad[]> {
  const { children, mode } = parent.plan;
  const mayBeLate = children.length > 0 && mode === 'full';
  const isLate = mayBeLate && (await transact(db, (tx) => hasLaterDeltas(tx, parent.plan)));
  const loads: ReceivedLoad[] = [];
  for (const child of children) {
    const load = await receiveChild(parent, index, child, optionsOf);
    opened(load.delivery);
    loads.push(load);
    if (!isLate) continue;
    const plan = followUpOf(load.plan);
    loads.push({ plan, delivery: await receiveDelivery([], optionsOf(plan)) });
  }
  return loads;
}

async function hasLaterDeltas(tx: Transaction, { table, domain, date }: LoadPlan): Promise<boolean> {
  const stored = await storageOf(tx).catalog.definition(table.name);
  const touched =
    stored && (await storageOf(tx).table(stored).control.touchedKeys({ domain, deltasAfter: date }));
  return touched !== undefined && touched.length > 0;
}

/** Call it under the tables' locks. A later delta may have committed since the loads of the children were planned. */
export async function refuseUnplannedLateness(
  tx: Transaction,
  loads: readonly ReceivedLoad[],
): Promise<void> {
  for (const [index, { plan }] of loads.entries()) {
    if (plan.children.length === 0 || plan.mode !== 'full') continue;
    const hasFollowUp = loads.some((load) => load.plan.parent?.index === index && !load.childRecords);
    if (hasFollowUp || !(await hasLaterDeltas(tx, plan))) continue;
    throw new RedError(
      'TRANSACTION_CONFLICT',
      `${plan.subject} has child tables, and a delta of a later date was loaded while it was being read. History is unchanged. Load it again.`,
      { details: { transient: true } },
    );
  }
}

/**
 * A full delivery can state nothing for a later date. So where it comes after a later delta, a delta without records
 * follows it, and ends the new children that the later one lacked.
 */
function followUpOf(plan: LoadPlan): LoadPlan {
  const labels = { ...plan.labels, parameters: { ...plan.labels.parameters, followUp: true } };
  const reading = { dateColumn: undefined, sequenceColumn: undefined, endsMissing: false };
  return { ...plan, ...reading, mode: 'delta', source: [], labels };
}

async function receiveChild(
  parent: ReceivedLoad,
  index: number,
  child: PlannedChild,
  optionsOf: (plan: LoadPlan) => ReceiveOptions,
): Promise<ReceivedLoad> {
  const { table, domain, deleted, dateColumn, sequenceColumn, children } = parent.plan;
  const plan = childPlan(parent.plan, index, child);
  const records = new ChildRecords();
  const extract = await parent.delivery.open();
  const { header, valueFormat } = extract;
  const places = placesInHeader(table, domain, header);
  const ofColumn = (name: string): number =>
    places[table.columns.findIndex((column) => column.name === name)] ?? -1;
  function ofControl(name: string): number {
    const place = header.findIndex((field) => foldName(field) === foldName(name));
    return place >= 0 ? place : ofColumn(name);
  }
  const inherited = child.reference.columns.map((name, part): [string, number] => [
    name,
    ofColumn(table.key[part] as string),
  ]);
  if (dateColumn) inherited.push([dateField, ofControl(dateColumn)]);
  if (sequenceColumn) inherited.push([sequenceField, ofControl(sequenceColumn)]);
  const marker = deleted ? ofControl(deleted.column) : -1;
  const markerFormat = fieldFormats(table, parent.plan, header, valueFormat)(marker);
  const reading = {
    table: child.table,
    domain,
    inherited,
    list: children.indexOf(child),
    position: child.list.position,
    deletes: (fields: readonly unknown[]) => isDeleteMarker(deleted, fields[marker], markerFormat),
  };
  // What an item takes from its parent is written as the parent's field is.
  const described = describeFields(table, parent.plan, header, valueFormat);
  const ofInherited = inherited.flatMap(([name, place]) => {
    const format = described[place]?.format ?? {};
    return Object.values(format).some((value) => value !== undefined) ? [[name, format]] : [];
  });
  const formats = { ...valueFormat.formats, ...Object.fromEntries(ofInherited) };
  const ofItems = { ...(ofInherited.length > 0 && { formats }), dateOrders: child.replays?.dateOrders };
  const forItems = { ...extract, valueFormat: { ...valueFormat, ...ofItems } };
  try {
    const delivery = records.judged(
      await spooled(optionsOf(plan), (add) => records.fill(forItems, reading, add)),
    );
    // The cursor is the parent's alone, but the items too are the present state of a live source.
    const cursorReading = parent.cursorReading && { ...parent.cursorReading, advance: async () => undefined };
    const names = inherited.map(([name, place]) => [name, header[place]] as const);
    return {
      plan,
      delivery,
      childRecords: records,
      inherited: names,
      ...(cursorReading && { cursorReading }),
    };
  } finally {
    await extract.close();
  }
}

function childPlan(parent: LoadPlan, index: number, child: PlannedChild): LoadPlan {
  const { source, mode, endsMissing, date, dateWasGiven, today, unknownColumns, force, ifLoaded, cascade } =
    parent;
  const { table, list, replays } = child;
  const { fileName } = source;
  const filePart = 'filePart' in source ? source.filePart : undefined;
  return {
    ...{ table, mode, date, dateWasGiven, today, unknownColumns, force, ifLoaded, cascade, children: [] },
    source: Object.assign([], fileName === undefined ? {} : { fileName, filePart }),
    subject: `The list ${JSON.stringify(list.from)} for table "${table.name}"${fileName ? ` in the file ${JSON.stringify(fileName)}` : ''}`,
    parent: { index, reference: child.reference },
    domain: domainOf(table, parent.table.domains.length > 0 ? parent.domain : undefined),
    endsMissing: endsMissing === true,
    completesFull: parent.completesFull === true,
    ignoredNames: replays?.ignoredNames ?? [],
    dateColumn: parent.dateColumn && dateField,
    sequenceColumn: parent.sequenceColumn && sequenceField,
    stage: parent.stage === parent.table.stage ? table.stage : parent.stage,
    fingerprints: parent.fingerprints,
    labels: { ...parent.labels, dataset: table.dataset ?? parent.labels.dataset },
    onProgress: parent.onProgress,
    ...(replays && {
      replays: replays.run,
      async alongside({ stores }, { id }) {
        stores.rejects.markReplayed(
          { places: [...replays.lines].map((line) => ({ run: replays.run, line })) },
          id,
        );
        return [];
      },
    }),
  };
}
