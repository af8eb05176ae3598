"""Handlers written in JavaScript or Lua."""
