-- Gives a script the objects that Norconex gives it. Returns a runner for the script, or nil and its syntax error.
local source, seconds, clock, log, upper, lower = ...

local function texts(...)
  local all = {}
  for at = 1, select("#", ...) do
    local value = select(at, ...)
    for _, item in ipairs(type(value) == "table" and value or { value }) do all[#all + 1] = tostring(item) end
  end
  return all
end

-- java.util.List, whose methods count from 0.
local List = {}
List.__index = List
local function list(values) return setmetatable(values, List) end
function List:size() return #self end
function List:isEmpty() return #self == 0 end
function List:get(index)
  if self[index + 1] == nil then error(("there is no value %d in a list of %d"):format(index, #self), 2) end
  return self[index + 1]
end
function List:set(index, value) self[index + 1] = value end
function List:add(value) self[#self + 1] = value return true end
function List:indexOf(value)
  for at, own in ipairs(self) do if own == value then return at - 1 end end
  return -1
end
function List:contains(value) return self:indexOf(value) >= 0 end
function List:remove(which)
  local index = type(which) == "number" and which or self:indexOf(which)
  return index >= 0 and table.remove(self, index + 1)
end
function List:toArray() return texts(self) end
function List:iterator()
  local at = 0
  return { hasNext = function() return at < #self end, next = function() at = at + 1 return self[at] end }
end
function List:toString() return "[" .. table.concat(texts(self), ", ") .. "]" end
List.__tostring = List.toString

-- As in Norconex, these two know every alphabet.
local ascii_upper, ascii_lower = string.upper, string.lower
function string.upper(text) return string.find(text, "[\128-\255]") and upper(text) or ascii_upper(text) end
function string.lower(text) return string.find(text, "[\128-\255]") and lower(text) or ascii_lower(text) end

local order, fields, key_of
local Metadata = {}
function Metadata:get(name)
  local field = fields[key_of(name)]
  return field and field.values
end
function Metadata:put(name, values)
  local field = fields[key_of(name)]
  if not field then
    field = { name = tostring(name) }
    fields[key_of(name)], order[#order + 1] = field, field
  end
  field.values = list(texts(values))
end
function Metadata:remove(name)
  local old = self:get(name)
  if old then fields[key_of(name)].values = nil end
  return old
end
function Metadata:set(name, ...)
  local values = texts(...)
  if #values > 0 then self:put(name, values) else self:remove(name) end
end
function Metadata:add(name, ...) self:set(name, self:get(name), ...) end
function Metadata:containsKey(name) return self:get(name) ~= nil end
function Metadata:keySet()
  local names = list({})
  for _, field in ipairs(order) do if field.values then names:add(field.name) end end
  return names
end
function Metadata:clear() order, fields = {}, {} end
function Metadata:size() return #self:keySet() end
function Metadata:isEmpty() return self:size() == 0 end
function Metadata:getReference() return self:getString("document.reference") end
function Metadata:getLanguage() return self:getString("document.language") end
Metadata.setList, Metadata.addList = Metadata.set, Metadata.add

local function number(value) return tonumber(value) or error(('"%s" is not a number'):format(value), 0) end
local readers = {
  String = tostring, Int = number, Integer = number, Long = number, Float = number, Double = number,
  BigDecimal = number, Boolean = function(value) return value:lower() == "true" end,
}
for kind, read in pairs(readers) do
  Metadata["set" .. kind], Metadata["add" .. kind] = Metadata.set, Metadata.add
  Metadata["get" .. kind .. "s"] = function(self, name)
    local values = texts(self:get(name))
    for at, value in ipairs(values) do values[at] = read(value) end
    return list(values)
  end
  Metadata["get" .. kind] = function(self, name, fallback)
    local value = (self:get(name) or {})[1]
    if value ~= nil and (value ~= "" or kind == "String") then return read(tostring(value)) end
    if fallback == nil and kind == "Boolean" then return false end
    return fallback
  end
end

local allowed = {
  os = { clock = os.clock, date = os.date, difftime = os.difftime, time = os.time },
  print = function(...) log(table.concat(texts(...), "\t")) end,
  unpack = table.unpack,
}
local names = [[_VERSION assert bit32 error getmetatable ipairs math next pairs pcall rawequal rawget rawlen rawset
  select setmetatable string table tonumber tostring type xpcall]]
for name in names:gmatch("%S+") do allowed[name] = _G[name] end

local script, problem = load(source, "=script", "t", {})
if not script then return nil, problem end

local function run(request)
  local reference, content, parsed, section, given, case_sensitive = table.unpack(request)
  key_of = case_sensitive and tostring or string.lower
  local metadata = setmetatable({}, { __index = Metadata })
  metadata:clear()
  for _, field in ipairs(given) do metadata:put(table.remove(field, 1), field) end
  local globals = { reference = reference, content = content, parsed = parsed, sectionIndex = section }
  globals.metadata, globals._G = metadata, globals
  debug.setupvalue(script, 1, setmetatable(globals, { __index = allowed }))
  local result = script()
  local kept = {}
  for _, field in ipairs(order) do
    if field.values then kept[#kept + 1] = texts(field.name, field.values) end
  end
  return result ~= nil and tostring(result) or nil, kept
end

return function(request)
  local deadline = clock() + seconds
  local worker = coroutine.create(run)
  local function stop() error("out of time", 0) end
  -- Once time is up, every instruction fails, so that `pcall` cannot keep a loop going.
  debug.sethook(worker, function() if clock() > deadline then debug.sethook(stop, "", 1) end end, "", 10000)
  local succeeded, result, kept = coroutine.resume(worker, request)
  if succeeded then return nil, result, kept end
  return tostring(result), nil, nil
end, nil
