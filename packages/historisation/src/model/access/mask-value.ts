import { createHmac } from 'node:crypto';
import type { ValueType } from '@red/core';
import type { MaskLevel } from '../table/secured-shape.js';

/** Masks a stored text. The result is a stored text of the same type. */
export function maskValue(maskLevel: MaskLevel, type: ValueType, value: string, secret: Uint8Array): string {
  switch (maskLevel) {
    case 'clear':
      return value;
    case 'partial': {
      // Shows at most half of the value, and does not show its length.
      const characters = [...value];
      return `****${characters.length >= 8 ? characters.slice(-4).join('') : ''}`;
    }
    case 'hash':
      return createHmac('sha256', secret).update(value).digest('hex');
    case 'year':
      return `${value.slice(0, 4)}-01-01${type === 'date' ? '' : ' 00:00:00+00'}`;
  }
}
