// Reading pprof: the form in which every profile reaches the viewer.

import { encodeNumberField, WireReader } from './protobuf.js';
import { placeOfPython, PYTHON_MAPPING } from './python.js';

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} module
 * @property {string} [package] of a Python frame, and of no other
 * @property {string} file
 * @property {number} line
 * @property {boolean} inlined
 *
 * @typedef {{name: string, unit: string, nameIndex: number, isGrowth: boolean}} SampleType
 *
 * @typedef {object} Samples
 * @property {number[]} offsets where each sample's stack starts, and where the last one ends
 * @property {Uint32Array} stacks positions in locations, leaf first
 * @property {{offsets: number[], stacks: Uint32Array}} whole the same with an interpreter's plumbing;
 *   empty where a stack has none
 * @property {number[]} values for each sample, one of each type
 * @property {Map<string, string>[]} labelSets
 * @property {number[]} labelSetOf
 * @property {{offsets: number[], times: number[], weights: number[]}} moments when each sample was
 *   seen, in milliseconds since 1970; the offsets are like those of the stacks
 *
 * @typedef {object} Profile
 * @property {SampleType[]} types
 * @property {SampleType} defaultType
 * @property {number} time in milliseconds since 1970, or 0
 * @property {number} duration in nanoseconds, or 0
 * @property {string[]} comments
 * @property {string} executable
 * @property {string} program the executable, the script that it ran, or a tree's heaviest process
 * @property {boolean} lacksNames
 * @property {Frame[][]} locations innermost inline first
 * @property {Samples} samples
 *
 * @typedef {{id: number, start: bigint, offset: bigint, path: number}} Mapping
 * @typedef {{id: number, mapping: number, address: bigint, lines: number[][]}} CodeLocation
 */

const PROGRAM = 'Program: ';
const PROCESSES = 'Processes: ';

const INFLATED_LIMIT = 512 * 2 ** 20;
const DEFAULT_TYPE_FIELD = 14;
const MOMENTS_FIELD = 1000;
const WHOLE_STACK_FIELD = 1001;

/** In milliseconds, all that pprof's 64 bits of nanoseconds can hold. */
export const LATEST_TIME = 2 ** 63 / 1e6;

/** @param {Blob} content gzipped or not */
async function inflate(content) {
  const magic = new Uint8Array(await content.slice(0, 2).arrayBuffer());
  if (magic[0] !== 0x1f || magic[1] !== 0x8b) return new Uint8Array(await content.arrayBuffer());

  let size = 0;
  const bounded = new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > INFLATED_LIMIT) controller.error();
      else controller.enqueue(chunk);
    },
  });
  const stream = content.stream().pipeThrough(new DecompressionStream('gzip')).pipeThrough(bounded);
  const inflated = await new Response(stream).arrayBuffer().catch(() => {
    throw new Error(size > INFLATED_LIMIT ? 'It inflates past 512 MiB.' : 'Its gzip is damaged.');
  });
  return new Uint8Array(inflated);
}

/**
 * @template T
 * @param {T | undefined} entry
 * @param {string} kind
 * @param {number} id
 */
function existing(entry, kind, id) {
  if (entry === undefined) throw new Error(`It refers to ${kind} ${id}, which it does not hold.`);
  return entry;
}

/** @param {WireReader} reader */
function readMapping(reader) {
  const mapping = { id: 0, start: 0n, offset: 0n, path: 0 };
  reader.fields(reader.nestedEnd(), (field) => {
    if (field === 1) mapping.id = reader.varint();
    else if (field === 2) mapping.start = reader.address();
    else if (field === 4) mapping.offset = reader.address();
    else if (field === 5) mapping.path = reader.varint();
  });
  return mapping;
}

/** @param {WireReader} reader */
function readLocation(reader) {
  /** @type {CodeLocation} */
  const place = { id: 0, mapping: 0, address: 0n, lines: [] };
  reader.fields(reader.nestedEnd(), (field) => {
    if (field === 1) place.id = reader.varint();
    else if (field === 2) place.mapping = reader.varint();
    else if (field === 3) place.address = reader.address();
    else if (field === 4) place.lines.push(reader.numbers());
  });
  return place;
}

/**
 * All but the samples, which need the rest and so are only found.
 * @param {WireReader} reader
 */
function readTables(reader) {
  const decoder = new TextDecoder();
  const tables = {
    types: /** @type {number[][]} */ ([]),
    sampleRanges: /** @type {number[]} */ ([]),
    mappings: /** @type {Mapping[]} */ ([]),
    locations: /** @type {CodeLocation[]} */ ([]),
    functions: /** @type {number[][]} */ ([]),
    strings: /** @type {string[]} */ ([]),
    comments: /** @type {number[]} */ ([]),
    time: 0,
    duration: 0,
    defaultType: 0,
  };
  reader.fields(reader.bytes.length, (field) => {
    if (field === 1) tables.types.push(reader.numbers());
    else if (field === 2) {
      const end = reader.nestedEnd();
      tables.sampleRanges.push(reader.position, end);
      reader.position = end;
    } else if (field === 3) tables.mappings.push(readMapping(reader));
    else if (field === 4) tables.locations.push(readLocation(reader));
    else if (field === 5) tables.functions.push(reader.numbers());
    else if (field === 6) tables.strings.push(decoder.decode(reader.sized()));
    else if (field === 9) tables.time = reader.varint() / 1e6;
    else if (field === 10) tables.duration = reader.varint();
    else if (field === 13) reader.repeated(tables.comments);
    else if (field === DEFAULT_TYPE_FIELD) tables.defaultType = reader.varint();
  });
  return tables;
}

/**
 * Adds the moments of one sample, which proto/pprof.proto describes.
 * @param {Samples['moments']} moments
 * @param {number[]} numbers
 * @param {number} start the profile's time
 */
function addMoments({ offsets, times, weights }, numbers, start) {
  let microseconds = Math.floor(start * 1000);
  for (let i = 0; i < numbers.length; i += 2) {
    microseconds += numbers[i];
    const [time, weight] = [microseconds / 1000, numbers[i + 1]];
    if (Math.abs(time) > LATEST_TIME || weight === undefined || weight < 0) {
      throw new Error(`Its sample ${offsets.length} has a time or a weight that is out of range.`);
    }
    times.push(time);
    weights.push(weight);
  }
  offsets.push(times.length);
}

/**
 * @param {WireReader} reader
 * @param {ReturnType<typeof readTables>} tables
 * @param {(index: number) => string} text
 */
function readSamples(reader, { sampleRanges, locations, types, time }, text) {
  const positions = new Map(locations.map((place, position) => [place.id, position]));
  // Most files number their locations from 1, in order.
  const isInOrder = locations.every((place, position) => place.id === position + 1);
  /** @type {Map<string, number>} */
  const knownSets = new Map();
  // A frame takes at least a byte.
  const newList = () => ({ offsets: [0], stacks: new Uint32Array(reader.bytes.length), size: 0 });
  const [mixed, whole] = [newList(), newList()];
  const moments = { offsets: [0], times: [], weights: [] };
  /** @type {Omit<Samples, 'offsets' | 'stacks' | 'whole'>} */
  const samples = { values: [], labelSets: [], labelSetOf: [], moments };
  const { values, labelSets, labelSetOf } = samples;
  const { offsets } = mixed;

  const readFrames = (/** @type {typeof mixed} */ list) => {
    for (const end = reader.repeatedEnd(); reader.position < end;) {
      const id = reader.varint();
      const isPlain = isInOrder && id > 0 && id <= locations.length;
      list.stacks[list.size++] = isPlain ? id - 1 : existing(positions.get(id), 'location', id);
    }
  };

  for (let i = 0; i < sampleRanges.length; i += 2) {
    /** @type {number[][]} */
    const labels = [];
    /** @type {number[]} */
    const momentNumbers = [];
    reader.position = sampleRanges[i];
    reader.fields(sampleRanges[i + 1], (field) => {
      if (field === 1) readFrames(mixed);
      else if (field === WHOLE_STACK_FIELD) readFrames(whole);
      else if (field === 2) reader.repeated(values);
      else if (field === 3) labels.push(reader.numbers());
      else if (field === MOMENTS_FIELD) reader.repeatedZigzag(momentNumbers);
    });
    if (values.length !== offsets.length * types.length) {
      throw new Error(`Its sample ${offsets.length} does not have one value of each type.`);
    }
    offsets.push(mixed.size);
    whole.offsets.push(whole.size);
    addMoments(moments, momentNumbers, time);

    const key = labels.join(';');
    const set = knownSets.get(key) ?? labelSets.length;
    if (set === labelSets.length) {
      knownSets.set(key, set);
      labelSets.push(
        new Map(labels.map(([, name, word, number]) => [text(name), text(word) || `${number}`])),
      );
    }
    labelSetOf.push(set);
  }
  const trimmed = (/** @type {typeof mixed} */ list) => ({
    offsets: list.offsets,
    stacks: list.stacks.slice(0, list.size),
  });
  return { ...samples, ...trimmed(mixed), whole: trimmed(whole) };
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * @param {ReturnType<typeof readTables>} tables
 * @param {(index: number) => string} text
 * @returns {Frame[][]}
 */
function nameLocations(tables, text) {
  const mappings = new Map(tables.mappings.map((mapping) => [mapping.id, mapping]));
  const functions = new Map(tables.functions.map((fields) => [fields[1], fields]));
  return tables.locations.map(({ mapping: mappingId, address, lines }) => {
    const mapping = mappings.get(mappingId);
    const module = mapping ? baseName(text(mapping.path)) : '';
    const unnamed = () =>
      mapping && module && address >= mapping.start
        ? `${module}+0x${(address - mapping.start + mapping.offset).toString(16)}`
        : `0x${address.toString(16)}`;
    if (!lines.length) return [{ name: unnamed(), module, file: '', line: 0, inlined: false }];

    return lines.map(([, id, line], position) => {
      const [, , name, systemName, file] = id ? existing(functions.get(id), 'function', id) : [];
      return {
        name: text(name ?? 0) || text(systemName ?? 0) || unnamed(),
        module,
        file: text(file ?? 0),
        line,
        inlined: position < lines.length - 1,
        ...(module === PYTHON_MAPPING && placeOfPython(text(file ?? 0))),
      };
    });
  });
}

/**
 * A tree's first process is often only a wrapper, so of equals the later one counts.
 * @param {Samples} samples
 * @param {number} column
 * @param {number} columns
 */
function heaviestProcess({ values, labelSets, labelSetOf }, column, columns) {
  /** @type {Map<string | undefined, number>} */
  const weights = new Map();
  labelSetOf.forEach((set, sample) => {
    const name = labelSets[set].get('process');
    weights.set(name, (weights.get(name) ?? 0) + Math.abs(values[sample * columns + column]));
  });
  return [...weights].sort(([, a], [, b]) => a - b).at(-1)?.[0];
}

/**
 * @param {Blob} content
 * @returns {Promise<Profile>}
 */
export async function readPprof(content) {
  const reader = new WireReader(await inflate(content));
  const tables = readTables(reader);
  if (!tables.types.length || tables.strings[0] !== '') throw new Error('It is not pprof.');

  const text = (/** @type {number} */ index) => existing(tables.strings[index], 'string', index);
  const types = tables.types.map(([, name, unit]) => ({
    name: text(name),
    unit: text(unit),
    nameIndex: name,
    // What is in use belongs to one moment. Over a duration, it is the change.
    isGrowth: tables.duration > 0 && text(name).startsWith('inuse_'),
  }));
  const comments = tables.comments.map(text);
  const executable = baseName(text(tables.mappings[0]?.path ?? 0));
  const defaultType =
    types.find((type) => type.name === text(tables.defaultType)) ?? types[types.length - 1];
  const locations = nameLocations(tables, text);
  const samples = readSamples(reader, tables, text);
  const heaviest = comments.some((line) => line.startsWith(PROCESSES))
    ? heaviestProcess(samples, types.indexOf(defaultType), types.length)
    : undefined;
  const script = comments.find((line) => line.startsWith(PROGRAM))?.slice(PROGRAM.length);
  return {
    types,
    defaultType,
    time: tables.time,
    duration: tables.duration,
    comments: comments.filter((comment) => !comment.startsWith(PROGRAM)),
    executable,
    program: heaviest ?? script ?? executable,
    lacksNames: tables.locations.some((place) => !place.lines.length),
    locations,
    samples,
  };
}

/**
 * The same profile, gzipped, with another default type: of a field given twice, the last counts.
 * @param {Blob} content
 * @param {SampleType} type
 */
export async function withDefaultType(content, type) {
  const plain = new Blob([
    await inflate(content),
    encodeNumberField(DEFAULT_TYPE_FIELD, type.nameIndex),
  ]);
  return new Response(plain.stream().pipeThrough(new CompressionStream('gzip'))).blob();
}
