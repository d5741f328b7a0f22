import { defineTable as define } from '../../packages/core/src/index.js';

// Stands in for @red/core in the run on Citus, where every table is distributed unless its definition says otherwise.

export * from '../../packages/core/src/index.js';

export const defineTable = (definition) =>
  define(definition?.columns ? { distributed: true, ...definition } : definition);
