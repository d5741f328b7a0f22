import { defineWarehouse } from '@red/automation';
import { defineTable } from '@red/core';

export const parcel = defineTable({ name: 'parcel', key: ['id'], columns: { id: 'integer' } });

export const sharedWarehouse = (folder) =>
  defineWarehouse({
    tables: [parcel],
    sources: { parcels: { table: parcel, folder, mode: 'delta', quiet: 50 } },
  });
