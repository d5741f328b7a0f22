import wkx from 'wkx';

/** The part of a PROJJSON coordinate system that identifies it. */
export interface ProjJson {
  readonly id?: { readonly authority: string; readonly code: string | number };
  readonly ids?: readonly ProjJson['id'][];
}

/** Undefined for longitude and latitude, and for SRID 0, which names no system. */
export function systemName(crs: ProjJson | string): string | undefined {
  if (typeof crs !== 'string') {
    const id = crs.id ?? crs.ids?.[0];
    return id ? systemName(`${id.authority}:${id.code}`) : JSON.stringify(crs);
  }
  if (crs.trimStart().startsWith('{')) return systemName(JSON.parse(crs) as ProjJson);
  const srid = /^(?:srid:|epsg:|urn:ogc:def:crs:epsg:[\d.]*:)(\d+)$/i.exec(crs)?.[1];
  if (srid === undefined) return crs.endsWith('CRS84') ? undefined : crs;
  return srid === '4326' || srid === '0' ? undefined : `EPSG:${srid}`;
}

/** WKB as GeoJSON. What GeoJSON cannot hold, such as a measure or a curve, stays WKB in hex. */
export function geometryOf(bytes: Uint8Array, system: string | undefined): object | string {
  const wkb = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let geometry: wkx.Geometry;
  try {
    geometry = wkx.Geometry.parse(wkb);
  } catch {
    return wkb.toString('hex');
  }
  if (geometry.hasM) return wkb.toString('hex');
  const shape = geometry.toGeoJSON() as { coordinates?: unknown[] };
  // WKB writes an empty point as one of NaNs.
  if (Number.isNaN(shape.coordinates?.[0])) shape.coordinates = [];
  const name = geometry.srid ? systemName(`EPSG:${geometry.srid}`) : system;
  return name === undefined ? shape : { ...shape, crs: { type: 'name', properties: { name } } };
}
