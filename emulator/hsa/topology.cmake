# For each number of cards, what RCCL reads of the driver's /sys/class/kfd/kfd/topology/nodes. Node 0 is the host.
function(write_link folder from to)
    if(from EQUAL 0 OR to EQUAL 0)
        set(kind "type 2\nweight 20") # PCIe
    else()
        set(kind "type 11\nweight 15") # XGMI
    endif()
    file(WRITE "${folder}/properties"
        "node_from ${from}\nnode_to ${to}\n${kind}\nmin_bandwidth 64000\nmax_bandwidth 64000\n")
endfunction()

foreach(cards RANGE 1 8)
    set(nodes "${CMAKE_CURRENT_BINARY_DIR}/topology/${cards}")
    file(WRITE "${nodes}/0/gpu_id" "0\n")
    file(WRITE "${nodes}/0/properties" "vendor_id 0\nlocation_id 0\ndomain 0\n")
    foreach(node RANGE 1 ${cards})
        math(EXPR location "(${node} - 1) << 8") # a card's bus is its number
        file(WRITE "${nodes}/${node}/gpu_id" "${node}\n")
        file(WRITE "${nodes}/${node}/properties"
            "vendor_id 4098\nlocation_id ${location}\ndomain 0\nunique_id ${node}\n")
        set(link 0)
        foreach(other RANGE ${cards})
            if(NOT other EQUAL node)
                write_link("${nodes}/${node}/io_links/${link}" ${node} ${other})
                math(EXPR link "${link} + 1")
            endif()
        endforeach()
    endforeach()
endforeach()
