import type { Database } from '@red/core';
import { type StoredMart, storedMarts } from '@red/historisation/internal';
import { type JobNode, jobGraph } from '../definition/job-graph.js';
import type { Warehouse } from '../definition/warehouse.js';

export async function readMarts(db: Database): Promise<StoredMart[]> {
  return db.kind === 'memory' ? [] : db.transaction(storedMarts);
}

/** The job graph including the inputs of marts, which only the database knows. */
export async function readJobGraph(db: Database, warehouse: Warehouse): Promise<JobNode[]> {
  return jobGraph(warehouse, await readMarts(db));
}
