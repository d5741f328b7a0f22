import { createHmac } from 'node:crypto';
import type { ValueType } from '@red/core';
import type { MaskLevel } from '@red/historisation/internal';

/** A stored text as it is seen. The result has the same type. */
export function maskValue(maskLevel: MaskLevel, type: ValueType, value: string, secret: Uint8Array): string {
  switch (maskLevel) {
    case 'clear':
      return value;
    case 'partial': {
      // Never more than half of a value, and nothing of its length.
      const characters = [...value];
      return `****${characters.length >= 8 ? characters.slice(-4).join('') : ''}`;
    }
    case 'hash':
      return createHmac('sha256', secret).update(value).digest('hex');
    case 'year':
      return `${value.slice(0, 4)}-01-01${type === 'date' ? '' : ' 00:00:00+00'}`;
  }
}
