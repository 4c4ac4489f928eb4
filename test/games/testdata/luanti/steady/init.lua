-- Gives idle players steady updates each way. A client sends its position only while it moves, and one that falls
-- freely stops whenever it outruns the map.
local clocks = {}

minetest.register_on_joinplayer(function(player)
	player:set_physics_override({gravity = 0.001})
	clocks[player:get_player_name()] = player:hud_add({hud_elem_type = "text", text = ""})
end)

minetest.register_globalstep(function()
	for _, player in ipairs(minetest.get_connected_players()) do
		local clock = clocks[player:get_player_name()]
		if clock then
			player:hud_change(clock, "text", tostring(minetest.get_us_time()))
		end
	end
end)
