import {
  type DateOrder,
  foldName,
  orderHintOf,
  type RecordBatch,
  throwIfCancelled,
  withHint,
} from '@red/core/internal';
import { type Delivery, type DeliveryExtract, readAgain, textOf } from '../../delivery/delivery.js';
import { describeFields } from '../../model/table/field-formats.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from './open-load.js';

const sampleRecords = 1000;
/** A quick first test of raw records. JSON may write a slash as `\/`. */
const mayHaveYearLast = /\d\\?[-/.] ?\d\d?\\?[-/.] ?\d{4}/;

/**
 * Finds the order of day and month in each of a delivery's columns. The first records nearly always show it, so a
 * load starts with that. If a later value calls it into question, the load calls `settle` and starts again.
 */
export class DateOrderFinder {
  readonly #orders = new Map<string, DateOrder>();
  #state: 'unread' | 'sampled' | 'settled' = 'unread';
  #sample: Pick<DeliveryExtract, 'header' | 'fields'> | undefined;
  #places: readonly number[] = [];

  constructor(
    private readonly delivery: Delivery,
    private readonly plan: LoadPlan,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async open(): Promise<DeliveryExtract> {
    let extract = await this.delivery.open();
    // A replay brings the orders of its run.
    if (extract.valueFormat.dateOrders) return extract;
    if (this.#state === 'unread') extract = await this.#takeSample(extract);
    if (this.#state === 'sampled' && [...this.#orders.values()].includes('neither')) {
      await extract.close();
      await this.settle();
      return this.open();
    }
    const dateOrders = this.#orders.size > 0 ? { dateOrders: Object.fromEntries(this.#orders) } : undefined;
    const valueFormat = { ...extract.valueFormat, ...dateOrders };
    return { ...extract, valueFormat, hasSampledOrders: this.#state === 'sampled' };
  }

  /** Looks at all records. */
  async settle(): Promise<void> {
    if (this.#state !== 'sampled') return;
    this.#state = 'settled';
    if (this.#places.length === 0) return;
    await readAgain(this.delivery, (batch) => {
      throwIfCancelled(this.signal);
      this.#note(batch, batch.lines.length);
    });
  }

  async #takeSample(extract: DeliveryExtract): Promise<DeliveryExtract> {
    this.#state = 'sampled';
    this.#sample = extract;
    this.#places = placesOfOpenDates(this.plan, extract);
    if (this.#places.length === 0 || extract.valueFormat.hasTypedNumbers) return extract;
    const rest = extract.batches[Symbol.asyncIterator]();
    const first = rest.next();
    // An error is the load's to report, when it reads this batch.
    const batch = await first.then(
      ({ value }) => value,
      () => undefined,
    );
    if (batch) this.#note(batch, Math.min(sampleRecords, batch.lines.length));
    async function* batches(): AsyncGenerator<RecordBatch> {
      try {
        for (let next = await first; !next.done; next = await rest.next()) yield next.value;
      } finally {
        await rest.return?.();
      }
    }
    return { ...extract, batches: batches() };
  }

  #note(batch: RecordBatch, count: number): void {
    if (!this.#sample || !mayHaveYearLast.test(batch.bytes.toString('latin1', 0, batch.ends[count - 1])))
      return;
    const { header, fields } = this.#sample;
    for (let index = 0; index < count; index++) {
      const values = fields(textOf(batch, index));
      if (values.length !== header.length) continue;
      for (const place of this.#places) {
        const name = header[place] as string;
        const order = withHint(this.#orders.get(name), orderHintOf(values[place]));
        if (order) this.#orders.set(name, order);
      }
    }
  }
}

/** A date that an item gets from its parent is read as there, whatever the dates of the items alone would show. */
export function withOrdersOf(
  parent: DeliveryExtract,
  inherited: NonNullable<OpenLoad['inherited']>,
  items: DeliveryExtract,
): DeliveryExtract {
  const ofParent = new Map<unknown, DateOrder>(Object.entries(parent.valueFormat.dateOrders ?? {}));
  const orders = inherited.flatMap(([name, parentName]) =>
    ofParent.has(parentName) ? [[name, ofParent.get(parentName)]] : [],
  );
  if (orders.length === 0) return items;
  const dateOrders = { ...items.valueFormat.dateOrders, ...Object.fromEntries(orders) };
  return { ...items, valueFormat: { ...items.valueFormat, dateOrders } };
}

/** The fields that are read as dates or timestamps, and whose order of day and month is not declared. */
function placesOfOpenDates(plan: LoadPlan, { header, valueFormat }: DeliveryExtract): number[] {
  if (/^[DM]/i.test(valueFormat.dateFormat ?? '')) return [];
  const { table, dateColumn, sequenceColumn } = plan;
  const control = [dateColumn, sequenceColumn, table.validity?.from, table.validity?.to].flatMap((name) =>
    name === undefined ? [] : foldName(name),
  );
  return describeFields(table, plan, header, valueFormat).flatMap(({ name, column, format }, place) => {
    const isControl = [name, column?.name ?? name].some((each) => control.includes(foldName(each)));
    const isDate = isControl || column?.type === 'date' || column?.type === 'timestamp';
    return isDate && format.dateFormat === undefined ? place : [];
  });
}
