import { defineTable } from '@red/core';
import { z } from 'zod';

export const employee = defineTable({
  name: 'employee',
  key: ['id'],
  columns: {
    id: 'text',
    name: { type: 'text', required: true, personal: true, check: z.string().min(1, 'must not be empty') },
    title: { type: 'text', required: true },
    salary: {
      type: 'integer',
      required: true,
      sensitive: true,
      check: z.int().positive('must be above zero'),
    },
  },
});
