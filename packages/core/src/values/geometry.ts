import wkx from 'wkx';
import { ambiguous, invalid, type ParseError } from './parse-error.js';

// A geometry is stored as PostGIS prints it: extended WKB in hex. Every input format is first converted to GeoJSON and
// checked, because one shape that PostGIS refuses would fail a whole load.

/** A geometry as reads return it, in GeoJSON. `crs` is left out for longitude and latitude (SRID 4326). */
export interface Geometry {
  readonly type: string;
  readonly coordinates?: readonly unknown[];
  readonly geometries?: readonly Geometry[];
  readonly crs?: { readonly type: 'name'; readonly properties: { readonly name: string } };
}

const lonLat = 4326;
const notAGeometry = invalid('is not a GeoJSON geometry, or WKT, with two or three numbers in each position');
const unclearSystem = ambiguous(
  'is no longitude and latitude; name its system, as in SRID=3857;POINT(…) or in `crs`',
);

export function parseGeometry(given: string): string | ParseError {
  try {
    const { shape, srid } = shapeOf(given.trim());
    const positions = positionsOf(shape, 0);
    if (positions.some(({ length }) => length !== positions[0]?.length)) return notAGeometry;
    if (srid === undefined && positions.some(([x = 0, y = 0]) => Math.abs(x) > 360 || Math.abs(y) > 90))
      return unclearSystem;
    if (srid !== undefined && !(srid >= 1 && srid <= 998_999)) return invalid('names no usable SRID');
    // The round trip through JSON turns -0 into 0.
    const geometry = wkx.Geometry.parseGeoJSON(JSON.parse(JSON.stringify({ ...shape, crs: undefined })));
    geometry.srid = srid ?? lonLat;
    return geometry.toEwkb().toString('hex').toUpperCase();
  } catch {
    return notAGeometry;
  }
}

function shapeOf(text: string): { shape: Geometry; srid: number | undefined } {
  if (text.startsWith('{')) {
    const shape: Geometry = JSON.parse(text);
    const name = shape.crs?.properties.name;
    return {
      shape,
      srid: name === undefined || name.endsWith('CRS84') ? undefined : Number(/EPSG:+(\d+)$/.exec(name)?.[1]),
    };
  }
  const isWkb = /^(?:[\da-f]{2})+$/i.test(text);
  const geometry = wkx.Geometry.parse(isWkb ? Buffer.from(text, 'hex') : checkedWkt(text));
  const shape = asGeoJson(geometry);
  const numbers = isWkb ? undefined : (text.replace(/^SRID=\d+;/i, '').match(number)?.length ?? 0);
  // The parser drops what follows the geometry, and GeoJSON has no place for a measure.
  if (geometry.hasM || (numbers !== undefined && numbers !== positionsOf(shape, 0).flat().length))
    throw notAGeometry;
  return { shape, srid: geometry.srid || undefined };
}

const number = /(?<=[\s(,])[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:E[+-]?\d+)?(?=[\s,)])/gi;
const word = /(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION/g;

/** The parser wants capitals and an explicit Z, and would read `1abc` as 1. */
function checkedWkt(given: string): string {
  const text = given.toUpperCase();
  const rest = text
    .replace(/^SRID=\d+;/, '')
    .replace(number, '0')
    .replace(word, '');
  if (/[^\s(),0Z]/.test(rest.replaceAll('EMPTY', ''))) throw notAGeometry;
  return /0\s+0\s+0/.test(rest) && !rest.includes('Z') ? text.replace(word, '$& Z') : text;
}

/** Throws unless the shape is valid. Only a whole geometry may be empty. */
function positionsOf({ type, coordinates, geometries }: Geometry, depth: number): number[][] {
  const list = (items: unknown, least: number): readonly unknown[] => {
    if (Array.isArray(items) && items.length >= least) return items;
    throw notAGeometry;
  };
  const point = (items: unknown): number[][] => {
    if (list(items, 2).length > 3 || !list(items, 2).every(Number.isFinite)) throw notAGeometry;
    return [items as number[]];
  };
  const line = (items: unknown, least: number = 2): number[][] => list(items, least).flatMap(point);
  const ring = (items: unknown): number[][] => {
    const positions = line(items, 4);
    if (String(positions[0]) !== String(positions.at(-1))) throw notAGeometry;
    return positions;
  };
  const polygon = (items: unknown): number[][] => list(items, 1).flatMap(ring);

  const parts = list(type === 'GeometryCollection' ? geometries : coordinates, depth > 0 ? 1 : 0);
  if (type === 'GeometryCollection' && depth < 100)
    return parts.flatMap((part) => positionsOf(part as Geometry, depth + 1));
  const single = new Map([
    ['Point', point],
    ['LineString', line],
    ['Polygon', polygon],
  ]).get(type.replace(/^Multi/, ''));
  if (!single) throw notAGeometry;
  return parts.length === 0
    ? []
    : (type.startsWith('Multi') ? parts : [parts]).flatMap((part) => single(part));
}

function asGeoJson(geometry: wkx.Geometry): Geometry {
  const shape = geometry.toGeoJSON() as Geometry;
  // WKB writes an empty point as one of NaNs.
  return Number.isNaN(shape.coordinates?.[0]) ? { ...shape, coordinates: [] } : shape;
}

export function geometryToValue(stored: string): Geometry {
  const geometry = wkx.Geometry.parse(Buffer.from(stored, 'hex'));
  const crs = { type: 'name', properties: { name: `EPSG:${geometry.srid}` } } as const;
  return geometry.srid === lonLat ? asGeoJson(geometry) : { ...asGeoJson(geometry), crs };
}
