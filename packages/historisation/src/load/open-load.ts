import type { RunHandle } from '@red/registry';
import type { Delivery, DeliveryExtract } from '../delivery/delivery.js';
import type { Comparison } from './compare-in-database.js';
import type { LoadPlan } from './plan/load-plan.js';
import type { Resumed } from './resume-source.js';

/** A load whose delivery is open. */
export interface OpenLoad {
  readonly plan: LoadPlan;
  readonly run: RunHandle;
  readonly delivery: Delivery;
  readonly extract: DeliveryExtract;
  readonly resumed?: Resumed;
  /** Set where the delivery holds only the records that differ from history. */
  readonly comparison?: Comparison;
  /** Where the load replaces a run of its file, a stamp from just before that was reversed. */
  readonly replacedAt?: string | undefined;
}
