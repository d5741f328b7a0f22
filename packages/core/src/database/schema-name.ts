import { z } from 'zod';
import type { Layer } from './database.js';

export const prefixOption = z
  .string()
  .regex(/^(?:(?!pg_|pg$)[a-z_][a-z0-9_]{0,39})?$/, 'use up to 40 lower-case letters, digits and underscores')
  .default('');

export function schemaName(prefix: string, layer: Layer): string {
  return /[^_]$/.test(prefix) ? `${prefix}_${layer}` : prefix + layer;
}
