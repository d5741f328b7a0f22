import { defineTable } from '@red/core';

/** A child of the table `item`. */
export const order = defineTable({
  name: 'order',
  key: ['id'],
  columns: {
    id: 'text',
    value: { type: 'text', references: 'item' },
    placed: { type: 'date', optional: true },
  },
});
