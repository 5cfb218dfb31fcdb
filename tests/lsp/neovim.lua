-- Edits the live file that Neovim was started on, after the set-up from the manual.
local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), "never saw " .. what)
end

local function run()
  local path = vim.api.nvim_buf_get_name(0)
  local function on_disk()
    return table.concat(vim.fn.readfile(path), "\n")
  end
  local function in_buffer()
    return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n")
  end

  wait_for("the server", function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0
  end)
  local published = on_disk()
  vim.cmd("%s/" .. vim.env.SOUND .. "/" .. vim.env.BROKEN .. "/")
  wait_for("an error", function()
    return #vim.diagnostic.get(0, { severity = "ERROR" }) > 0
  end)
  vim.cmd("silent! write")
  assert(vim.bo.modified and on_disk() == published, "an invalid buffer was saved")

  vim.cmd("%s/" .. vim.env.BROKEN .. "/" .. vim.env.SOUND .. "/")
  vim.cmd("%s/8080/9090/")
  local session = vim.fs.dirname(vim.fs.dirname(path))
  local turn = vim.json.encode({ role = "user", content = "Go on." })
  assert(vim.system({ "ctxls", "session", "append", session }, { stdin = turn }):wait().code == 0)
  assert(vim.system({ "ctxls", "session", "next", session }):wait().code == 0)
  vim.cmd("write")
  assert(not vim.bo.modified and in_buffer() == on_disk(), "the buffer did not follow the merge")

  vim.cmd("%s/Go on/Carry on/")
  vim.cmd("write")
  assert(not vim.bo.modified, "the second save was refused")

  vim.fn.writefile(vim.split((on_disk():gsub("Done", "Ended")), "\n"), path)
  vim.cmd("%s/Done/Finished/")
  vim.cmd("silent! write")
  assert(vim.bo.modified and on_disk():find("Ended"), "a conflict was saved")
  vim.cmd("CtxlsKeep mine")
  assert(not vim.bo.modified and on_disk():find("Finished"), "the conflict was not settled")

  vim.cmd("CtxlsTrim 50%")
  assert(in_buffer():find("moved to a file"), "nothing was trimmed")
  vim.cmd("undo")
  vim.cmd("CtxlsFix")
  local is_paused, reason = pcall(vim.cmd, "CtxlsPause")
  assert(not is_paused and reason:find("No running gateway"), "the pause did not reach the server")

  vim.cmd("CtxlsHistory")
  local oldest = vim.fn.getline("$"):match("^%d+")
  vim.cmd("close | CtxlsHistory " .. vim.fn.getline(1):match("^%d+"))
  assert(oldest and in_buffer():find("Use port"), "the revision is not shown")
end

local ok, problem = pcall(run)
io.stderr:write(problem or "")
vim.cmd(ok and "qall!" or "cquit!")
