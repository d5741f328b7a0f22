import type { RunHandle } from '@red/registry';
import type { ChildRecords } from '../../delivery/child-records.js';
import type { Delivery, DeliveryExtract } from '../../delivery/delivery.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { Comparison } from './compare-in-database.js';
import type { ChangeLogNotes } from './receive-change-log.js';
import type { CursorReading } from './resume-source.js';

/** A load whose delivery is open for reading. */
export interface OpenLoad {
  readonly plan: LoadPlan;
  readonly run: RunHandle;
  readonly delivery: Delivery;
  readonly extract: DeliveryExtract;
  /** Set for an incremental source. */
  readonly cursorReading?: CursorReading;
  /** Set for a text source that is a change log. */
  readonly notes?: ChangeLogNotes;
  /** Set where the database has compared the source with history, so the delivery has only the records that differ. */
  readonly comparison?: Comparison;
  /** Set for the load of a child table. */
  readonly childRecords?: ChildRecords;
  /** For such a load, the fields that an item gets from its parent, each with its name in the parent's header. */
  readonly inherited?: readonly (readonly [name: string, parentName: string | undefined])[];
}

export type ReceivedLoad = Omit<OpenLoad, 'extract' | 'run'>;
